//! The overlays that ask a form: the dialog for one question, a wizard's page, and the Grill.

mod effect;
mod grill;
mod options;
mod overlay;
mod state;
mod view;
mod wizard;

pub use grill::Grill;
pub use overlay::Dialog;
pub use wizard::WizardPage;
