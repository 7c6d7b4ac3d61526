//! What all of a user's projects share: the list of them, and the locks by which their runs and
//! apps know of each other.

use super::journal::RunFolder;
use super::location::Project;
use crate::base::Result;
use crate::sys::{Lock, Queue, files};
use std::path::PathBuf;

pub struct Registry {
    home: Project,
    folder: PathBuf,
}

impl Registry {
    /// Without a data folder that can be written, the project is alone in it.
    pub fn of(project: &Project) -> Self {
        let shared = project
            .places
            .shared_dir(true)
            .map(|folder| folder.join("runs"));
        let folder = shared.and_then(|folder| files::create_private_dir(&folder).map(|()| folder));
        Self {
            folder: folder.unwrap_or_else(|_| project.state.join("shared")),
            home: project.clone(),
        }
    }

    pub fn add_project(&self) -> Result<()> {
        let places = &self.home.places;
        let entry = self.folder.join("projects").join(places.tag());
        files::create_dir(&self.folder.join("projects"))?;
        files::link_if_absent(&places.root, &entry)
    }

    /// `home`, and with `of_all` then each other project that has had a run and is still there.
    pub fn projects(home: &Project, of_all: bool) -> Vec<Project> {
        if of_all {
            Self::of(home).all_projects()
        } else {
            vec![home.clone()]
        }
    }

    fn all_projects(&self) -> Vec<Project> {
        let entries = files::readable_entries(&self.folder.join("projects"));
        let mut roots: Vec<PathBuf> = entries.filter_map(|entry| entry.read_link().ok()).collect();
        roots.retain(|root| *root != self.home.places.root && root.is_dir());
        roots.sort();
        let others = roots.iter().filter_map(|root| {
            Some(Project::at(root)).filter(|project| project.places.root == *root)
        });
        std::iter::once(self.home.clone()).chain(others).collect()
    }

    /// The latest run of this project, or the one named, in whichever project.
    pub fn find(home: &Project, wanted: Option<&str>) -> Result<(Project, RunFolder)> {
        let problem = match home.runs.find(wanted) {
            Ok(folder) => return Ok((home.clone(), folder)),
            Err(problem) => problem,
        };
        if problem.message.find("error.no_run").is_none() {
            return Err(problem);
        }
        let mut found = Vec::new();
        for project in Self::projects(home, true) {
            if let Ok(folder) = project.runs.find(wanted) {
                found.push((project, folder));
            }
        }
        found.pop().filter(|_| found.is_empty()).ok_or(problem)
    }

    /// The file that is closed whenever a host, in any project, has written or has ended.
    pub fn signal_path(&self) -> PathBuf {
        self.folder.join("moved")
    }

    /// The lowest number that no other run has. It is the caller's for as long as the lock is.
    pub fn take_slot(&self) -> Result<Option<(usize, Lock)>> {
        let slots = Queue {
            folder: self.folder.join("slots"),
            places: usize::MAX,
        };
        slots.lowest_free()
    }

    pub fn work_places(&self, places: usize) -> Queue {
        Queue {
            folder: self.folder.join("places"),
            places,
        }
    }

    fn app_lock(&self) -> PathBuf {
        self.folder.join("apps").join(self.home.places.tag())
    }

    /// Says that an app is open on this project, until the lock is dropped.
    pub fn announce_app(&self) -> Result<Lock> {
        files::create_dir(&self.folder.join("apps"))?;
        Lock::share(&self.app_lock())
    }

    pub fn has_app(&self) -> bool {
        matches!(Lock::take_if_free(&self.app_lock()), Ok(None))
    }
}
