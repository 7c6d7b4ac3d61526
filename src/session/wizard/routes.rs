//! The workflows that a wizard's prompt can go to.

use crate::base::Result;
use crate::project::Workspace;
use crate::wizard::{Route, Wizard};
use crate::workflow::{Setup, Step};

/// The workflow that a wizard offers beside its own.
const QUICK: &str = "quick";

pub struct Offered {
    pub route: Route,
    pub name: String,
    pub steps: Vec<Step>,
}

impl Offered {
    fn load(workspace: &Workspace, route: Route, name: &str) -> Result<Self> {
        let setup = Setup::load(
            &workspace.assets,
            &workspace.settings,
            name,
            &mut Vec::new(),
        )?;
        let path = setup.path_from(setup.start(name)).into_iter();
        let own = path.filter(|(position, _)| position.workflow == name);
        Ok(Self {
            route,
            name: name.to_owned(),
            steps: own.map(|(_, step)| step.clone()).collect(),
        })
    }
}

/// The wizard's own comes first. With none, the prompt can only go to the chat.
pub fn offered(workspace: &Workspace, wizard: &Wizard) -> Result<Vec<Offered>> {
    let Some(name) = &wizard.workflow else {
        return Ok(Vec::new());
    };
    let own = Offered::load(workspace, Route::Own, name)?;
    // `quick` has an agent change files, which is no shortcut to a workflow that only reads.
    if name == QUICK || own.steps.iter().all(|step| step.work.is_none()) {
        return Ok(vec![own]);
    }
    Ok(vec![own, Offered::load(workspace, Route::Quick, QUICK)?])
}
