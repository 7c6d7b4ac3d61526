//! The demo's scratch project, with a config of its own so that nothing of the user's is read or changed.

use crate::base::Result;
use crate::config::assets;
use crate::git::Repo;
use crate::project::Project;
use crate::sys::files;
use std::path::Path;

/// What the composer starts with. The recording is of this request.
pub const REQUEST: &str =
    "/dev-fix slug leaves punctuation in: Hello, World! should give hello-world";

pub fn create(scratch: &Path) -> Result<Project> {
    let root = scratch.join("blog");
    let config_home = scratch.join("config");
    for (path, content) in assets::demo_project() {
        files::replace(&root.join(path), content)?;
    }
    let home = config_home.to_string_lossy().into_owned();
    let config = toml::toml! {
        agent = "builtin"
        model = "recorded/demo"
        [commands]
        test = "sh test.sh"
        [providers.recorded]
        api = "recorded"
        [agents.builtin.env]
        XDG_CONFIG_HOME = (home.clone())
        XDG_CACHE_HOME = home
    };
    files::replace(
        &config_home.join("devdeck/config.toml"),
        config.to_string().as_bytes(),
    )?;
    Repo::create(&root)?;
    let mut project = Project::at(&root);
    project.places.user = Some(config_home.join("devdeck"));
    project.places.home = None;
    project.places.data = Some(scratch.to_owned());
    Ok(project)
}
