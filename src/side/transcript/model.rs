//! The model and the reasoning effort that a question names, for the runtimes that must understand them.

/// What answers a question about a transcript.
#[derive(Debug)]
pub(crate) enum Answerer {
    Claude,
    Direct(Model),
}

/// Whose key and address a model takes.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Provider {
    OpenAi,
    Anthropic,
    Gemini,
    /// Any other server that speaks OpenAI's Chat Completions.
    Compatible,
}

#[derive(Debug, Clone, PartialEq, Eq)]
pub(crate) struct Model {
    pub provider: Provider,
    /// Sent exactly like this.
    pub name: String,
}

impl Model {
    /// Only the first prefix is ours, so `compatible/anthropic/x` is a router's `anthropic/x`.
    pub fn parse(given: &str) -> Self {
        let (prefix, rest) = given.split_once('/').unwrap_or_default();
        let (provider, name) = match &*prefix.to_lowercase() {
            "openai" => (Provider::OpenAi, rest),
            "anthropic" => (Provider::Anthropic, rest),
            "gemini" | "google" => (Provider::Gemini, rest),
            "compatible" => (Provider::Compatible, rest),
            _ => (Provider::Compatible, given),
        };
        Self { provider, name: name.to_owned() }
    }
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Effort {
    None,
    Minimal,
    Low,
    Medium,
    High,
    XHigh,
    Max,
}

impl Effort {
    pub fn parse(given: &str) -> Option<Self> {
        let all = [Self::None, Self::Minimal, Self::Low, Self::Medium, Self::High, Self::XHigh, Self::Max];
        all.into_iter().find(|effort| effort.name().eq_ignore_ascii_case(given))
    }

    pub fn name(self) -> &'static str {
        match self {
            Self::None => "none",
            Self::Minimal => "minimal",
            Self::Low => "low",
            Self::Medium => "medium",
            Self::High => "high",
            Self::XHigh => "xhigh",
            Self::Max => "max",
        }
    }

    /// Anthropic's levels start at `low`.
    pub fn at_least_low(self) -> Self {
        if matches!(self, Self::None | Self::Minimal) { Self::Low } else { self }
    }
}
