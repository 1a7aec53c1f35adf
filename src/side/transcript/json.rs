//! JSON as JavaScript programs write it.

use serde::de::DeserializeOwned;
use serde_json::Value;

/// The length of an escape such as `\u00e9`.
const ESCAPE: usize = 6;

/// Parses `json`, in which text may have been cut in the middle of an emoji. The half that is left becomes `�`.
pub(crate) fn parse_json<T: DeserializeOwned>(json: &[u8]) -> serde_json::Result<T> {
    serde_json::from_slice(json).or_else(|error| {
        let halves = lone_surrogates(json);
        if halves.is_empty() {
            return Err(error);
        }
        let mut mended = json.to_vec();
        for at in halves {
            mended[at..at + ESCAPE].copy_from_slice(br"\ufffd");
        }
        serde_json::from_slice(&mended)
    })
}

/// Where `json` has an escape for one half of a surrogate pair, without the other.
fn lone_surrogates(json: &[u8]) -> Vec<usize> {
    let unit = |at: usize| {
        let digits = json.get(at..at + ESCAPE)?.strip_prefix(br"\u")?;
        u16::from_str_radix(str::from_utf8(digits).ok()?, 16).ok()
    };
    let (mut halves, mut next_escape) = (Vec::new(), 0);
    for at in memchr::memchr_iter(b'\\', json) {
        if at < next_escape {
            continue;
        }
        next_escape = at + 2;
        match (unit(at), unit(at + ESCAPE)) {
            (Some(0xd800..=0xdbff), Some(0xdc00..=0xdfff)) => next_escape = at + 2 * ESCAPE,
            (Some(0xd800..=0xdfff), _) => halves.push(at),
            _ => {}
        }
    }
    halves
}

/// The first of `keys` that `value` has.
pub(super) fn first<'a>(value: &'a Value, keys: &[&str]) -> &'a Value {
    keys.iter().map(|key| &value[key]).find(|found| !found.is_null()).unwrap_or(&Value::Null)
}

pub(super) fn first_text<'a>(value: &'a Value, keys: &[&str]) -> &'a str {
    first(value, keys).as_str().unwrap_or_default()
}

/// The elements of `value`, if it is an array.
pub(super) fn elements(value: &Value) -> &[Value] {
    value.as_array().map_or(&[], Vec::as_slice)
}
