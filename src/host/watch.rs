//! Learning when to read a run's files again.

use super::connection::Connection;
use super::wire::Order;
use crate::project::RunFolder;
use std::time::Duration;

/// Between two looks at a run that has no host to tell of it, such as an outside agent's.
const POLL: Duration = Duration::from_millis(250);

/// Says when a run's files may have grown.
pub struct Watch {
    folder: RunFolder,
    connection: Option<Connection>,
}

impl Watch {
    pub fn of(folder: &RunFolder) -> Self {
        Self {
            folder: folder.clone(),
            connection: None,
        }
    }

    /// False if the run has no host to hear it.
    pub async fn order(&mut self, order: &Order) -> bool {
        match &mut self.connection {
            Some(connection) => connection.send(order).await,
            None => false,
        }
    }

    /// Whether a process has the run. Whatever it writes after this ends the next wait.
    pub async fn listen(&mut self) -> bool {
        if self.connection.is_none() {
            // One that cannot be reached is looked at from time to time.
            self.connection = Connection::of_any_version(&self.folder)
                .await
                .ok()
                .flatten();
            self.connection
                .take_if(|connection| !connection.is_understood());
            if let Some(connection) = &mut self.connection {
                connection.send(&Order::Follow).await;
            }
        }
        self.connection.is_some() || self.folder.is_live()
    }

    /// Safe to cancel.
    pub async fn wait(&mut self) {
        let Some(connection) = &mut self.connection else {
            return tokio::time::sleep(POLL).await;
        };
        if !connection.stirred().await {
            self.connection = None;
        }
    }
}
