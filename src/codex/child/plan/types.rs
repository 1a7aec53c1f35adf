//! What a plan is.

use crate::codex::child::check::Requirements;
use crate::codex::protocol::{ForkSettings, ForkThread, Hook, TurnSettings};

/// How to fork, and what must come of it.
#[derive(Debug, Clone, PartialEq)]
pub struct Plan {
    pub fork: ForkThread,
    pub turn: TurnSettings,
    pub delivery: Delivery,
    pub required: Requirements,
    /// What the child lacks that the parent may have, for the user.
    pub notice: Option<String>,
}

/// How the question gets into the child.
#[derive(Debug, Clone, PartialEq)]
pub enum Delivery {
    /// As an injected item, which no Codex logs. These prompt hooks have to let it pass first.
    Injected(Vec<Hook>),
    /// As the turn's input, so that Codex shows it to the prompt hooks.
    Input,
}

/// The children that have the parent's rights, the best first, or why there is none.
pub type Choices = std::result::Result<Vec<Plan>, String>;

impl Plan {
    pub fn has_tools(&self) -> bool {
        self.required.settings.is_some()
    }

    pub fn is_prediction(&self) -> bool {
        matches!(self.fork.settings, ForkSettings::Inherited { .. })
    }
}
