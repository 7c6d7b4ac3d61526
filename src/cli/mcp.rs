//! `mcp serve`.

use super::{block_on, headless, output};
use crate::guard::Autonomy;
use crate::messages::{Channel, Event, Piece};
use crate::problem::Result;
use crate::runtime::{self, Project};

#[derive(clap::Subcommand)]
pub enum Action {
    /// Serve load_capability and call_capability over MCP, on standard input and output
    Serve {
        /// Who decides on a call that is not ordinary work: nobody, a model, or all is allowed
        #[arg(long, value_enum, default_value_t)]
        autonomy: Autonomy,
    },
}

pub fn run(project: &Project, Action::Serve { autonomy }: Action) -> Result<u8> {
    let workspace = headless::open(project)?;
    let (ui, mut events) = headless::unattended(&workspace, autonomy)?;
    block_on(async {
        tokio::spawn(async move {
            while let Some(delivery) = events.recv().await {
                if let Event::Said {
                    channel: Channel::Chat,
                    piece: Piece::Notice(text) | Piece::Error(text),
                } = delivery.event
                {
                    output::warning(&text);
                }
            }
        });
        runtime::serve_stdio(workspace, ui).await.map(|()| 0)
    })
}
