//! One line of a rollout, parsed only as far as its kind.

use std::time::SystemTime;

use serde::Deserialize;
use serde_json::value::RawValue;

pub struct Record<'a> {
    pub kind: &'a str,
    /// The payload's own type, or empty.
    pub subkind: &'a str,
    pub payload: &'a RawValue,
    timestamp: Option<&'a str>,
}

impl<'a> Record<'a> {
    pub fn parse(line: &'a [u8]) -> serde_json::Result<Self> {
        #[derive(Deserialize)]
        struct Envelope<'a> {
            timestamp: Option<&'a str>,
            #[serde(rename = "type")]
            kind: &'a str,
            #[serde(borrow)]
            payload: &'a RawValue,
        }
        #[derive(Deserialize)]
        struct Payload<'a> {
            #[serde(rename = "type", default)]
            kind: &'a str,
        }

        let Envelope { timestamp, kind, payload } = serde_json::from_slice(line)?;
        let subkind = serde_json::from_str::<Payload>(payload.get())?.kind;
        Ok(Self { kind, subkind, payload, timestamp })
    }

    pub fn written(&self) -> Option<SystemTime> {
        humantime::parse_rfc3339(self.timestamp?).ok()
    }

    pub fn payload_as<T: Deserialize<'a>>(&self) -> Option<T> {
        serde_json::from_str(self.payload.get()).ok()
    }
}
