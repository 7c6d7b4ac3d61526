//! `mcp serve`.

use super::{headless, output};
use crate::base::Result;
use crate::cli::background::block_on;
use crate::guard::Autonomy;
use crate::project::Project;
use crate::protocol::{Channel, Event, TranscriptItem};
use crate::turn;

#[derive(clap::Subcommand)]
pub enum Action {
    /// Serve load_capability and call_capability over MCP, on standard input and output
    Serve {
        /// What becomes of a risky tool call: guarded asks you or refuses it, auto has a model judge it, and auto-all allows it
        #[arg(long, value_enum, default_value_t)]
        autonomy: Autonomy,
    },
}

pub fn run(project: &Project, Action::Serve { autonomy }: Action) -> Result<u8> {
    let workspace = headless::open(project)?;
    let (context, mut deliveries) = headless::unattended(&workspace, autonomy)?;
    block_on(async {
        tokio::spawn(async move {
            while let Some(delivery) = deliveries.recv().await {
                if let Event::Said {
                    channel: Channel::Chat,
                    item: TranscriptItem::Notice(text) | TranscriptItem::Error(text),
                } = delivery.event
                {
                    output::warning(&text);
                }
            }
        });
        turn::serve_stdio(workspace, context.services)
            .await
            .map(|()| 0)
    })
}
