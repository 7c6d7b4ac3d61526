//! What the user last chose on each wizard's page, in this project.

use crate::base::Result;
use crate::project::Project;
use crate::session::stored;
use crate::wizard::{Choices, Opening, Wizard};
use serde::{Deserialize, Serialize};
use std::collections::BTreeMap;

const FILE: &str = "wizards.json";

#[derive(Default, Serialize, Deserialize)]
struct Remembered {
    choices: BTreeMap<String, Choices>,
}

fn read(project: &Project) -> Result<Remembered> {
    Ok(stored::read(&project.state.join(FILE), "list of choices")?.unwrap_or_default())
}

pub fn recall(project: &Project, wizard: &Wizard) -> Result<Choices> {
    let mut choices = read(project)?
        .choices
        .remove(&wizard.name)
        .unwrap_or_default();
    // That is what its command asks for.
    choices.grill |= wizard.opens_with == Some(Opening::Grill);
    choices.prd |= wizard.opens_with == Some(Opening::Prd);
    Ok(choices)
}

pub fn keep(project: &Project, wizard: &Wizard, choices: &Choices) -> Result<()> {
    let mut remembered = read(project)?;
    remembered
        .choices
        .insert(wizard.name.clone(), choices.clone());
    stored::write(&project.state_folder("")?.join(FILE), &remembered)
}
