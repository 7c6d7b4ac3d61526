//! Finding every link and hook of a project that waits for trust.

use super::agents_md::Gathered;
use super::assets::files_under;
use super::reach::Reach;
use super::{Places, git_agent, instructions, skills};
use crate::base::Result;

/// Among instructions, skills and assets.
pub fn links(places: &Places) -> Vec<Reach> {
    let mut files = skills::skill_files(places);
    files.extend(instructions::appended_files(places));
    for folder in ["commands", "agents"] {
        files.extend(files_under(&places.root.join(".claude").join(folder), 2));
    }
    for layer in [places.project(), places.devflow()] {
        let mut found = files_under(&layer, 0);
        for folder in [
            "workflows",
            "wizards",
            "roles",
            "prompts",
            "templates",
            "themes",
        ] {
            found.extend(files_under(&layer.join(folder), 2));
        }
        found.retain(|file| !file.ends_with("config.toml"));
        files.extend(found);
    }
    files
        .iter()
        .filter_map(|file| Reach::behind(places, file))
        .filter(|link| !link.is_trusted(places))
        .chain(Gathered::for_session(places, &places.root).untrusted)
        .collect()
}

/// The scripts that the project's own git-agent settings name.
pub fn hooks(places: &Places) -> Result<Vec<Reach>> {
    let mut settings = git_agent::layered(places)?;
    let Some((hooks, layer)) = settings.remove("hook") else {
        return Ok(Vec::new());
    };
    let scripts = hooks.as_array().into_iter().flatten();
    Ok(scripts
        .filter_map(|script| script.as_str())
        .filter(|script| {
            layer != git_agent::Layer::User && !["empty", "conventional"].contains(script)
        })
        .map(|script| Reach::Hook {
            root: places.root.clone(),
            script: script.to_owned(),
        })
        .filter(|hook| !hook.is_trusted(places))
        .collect())
}
