//! Taking turns among processes, first come, first served. Every place is a lock, so one that dies
//! holds nobody up.

use super::{Lock, files, now};
use crate::base::Result;
use std::path::{Path, PathBuf};

/// A number of places, and the line of those who wait for one.
#[derive(Debug, Clone)]
pub struct Queue {
    pub folder: PathBuf,
    pub places: usize,
}

/// A place in a line. Those behind wait until it is dropped.
pub struct Ticket {
    _lock: Lock,
    file: PathBuf,
}

impl Drop for Ticket {
    fn drop(&mut self) {
        files::remove_leftover(&self.file);
    }
}

impl Ticket {
    /// Joins the line in `folder`, and returns at its front.
    pub async fn at_front(folder: &Path) -> Result<Self> {
        files::create_dir(folder)?;
        let file = folder.join(format!("{:013}-{:08x}", now(), fastrand::u32(..)));
        let ticket = Self {
            _lock: Lock::wait(&file)?,
            file,
        };
        for other in files::entries(folder)? {
            if other < ticket.file {
                Lock::until_free(&other).await?;
                files::remove_leftover(&other);
            }
        }
        Ok(ticket)
    }
}

impl Queue {
    fn line(&self) -> PathBuf {
        self.folder.join("line")
    }

    fn place(&self, number: usize) -> PathBuf {
        self.folder.join(format!("{number}.lock"))
    }

    /// The free place with the lowest number, from 1.
    pub fn lowest_free(&self) -> Result<Option<(usize, Lock)>> {
        files::create_dir(&self.folder)?;
        for number in 1..=self.places {
            if let Some(lock) = Lock::take_if_free(&self.place(number))? {
                return Ok(Some((number, lock)));
            }
        }
        Ok(None)
    }

    /// `None` if there is no place, or others were first.
    pub fn enter_at_once(&self) -> Result<Option<Lock>> {
        let tickets = files::entries(&self.line())?;
        if tickets.iter().any(|ticket| Lock::holder(ticket).is_some()) {
            return Ok(None);
        }
        Ok(self.lowest_free()?.map(|(_, lock)| lock))
    }

    pub async fn enter(&self) -> Result<Lock> {
        let _ticket = Ticket::at_front(&self.line()).await?;
        loop {
            if let Some((_, lock)) = self.lowest_free()? {
                return Ok(lock);
            }
            let waits = (1..=self.places).map(|number| {
                let place = self.place(number);
                Box::pin(async move { Lock::until_free(&place).await })
            });
            futures::future::select_all(waits).await.0?;
        }
    }
}
