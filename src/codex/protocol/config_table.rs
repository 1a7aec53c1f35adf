//! A piece of Codex's config: a file, some overrides, or the `config` of a fork.

use std::fmt;

use serde::{Deserialize, Serialize, Serializer};
use serde_json::{Map, Value};

/// Tables merge as Codex's layers do, and what is set later wins.
#[derive(Clone, Default, PartialEq, Deserialize)]
#[serde(transparent)]
pub struct ConfigTable(Map<String, Value>);

impl ConfigTable {
    /// The value at a dotted `key`, or `Null`.
    pub fn get(&self, key: &str) -> &Value {
        self.get_at(&key.split('.').collect::<Vec<_>>())
    }

    pub fn get_at(&self, path: &[&str]) -> &Value {
        let top = path.first().and_then(|name| self.0.get(*name)).unwrap_or(&Value::Null);
        path.iter().skip(1).fold(top, |table, name| &table[name])
    }

    /// The entries of the table at a dotted `key`.
    pub fn entries(&self, key: &str) -> impl Iterator<Item = (&String, &Value)> + use<'_> {
        self.get(key).as_object().into_iter().flatten()
    }

    pub fn set(&mut self, key: &str, value: impl Into<Value>) {
        self.set_at(&key.split('.').collect::<Vec<_>>(), value);
    }

    /// Unlike the parts of a dotted key, the names in `path` may hold dots, as file paths do.
    pub fn set_at(&mut self, path: &[&str], value: impl Into<Value>) {
        let wrap = |inner, name: &&str| Value::Object(Map::from_iter([(name.to_string(), inner)]));
        if let Value::Object(table) = path.iter().rev().fold(value.into(), wrap) {
            merge(&mut self.0, table);
        }
    }

    pub fn remove(&mut self, key: &str) -> Option<Value> {
        let mut names: Vec<_> = key.split('.').collect();
        let last = names.pop()?;
        names.into_iter().try_fold(&mut self.0, |table, name| table.get_mut(name)?.as_object_mut())?.remove(last)
    }

    /// This with `upper` layered on top.
    pub fn under(&self, upper: &Self) -> Self {
        let mut merged = self.clone();
        merge(&mut merged.0, upper.0.clone());
        merged
    }

    /// Drops the values that `upper` would override.
    pub fn give_way_to(&mut self, upper: &Self) {
        subtract(&mut self.0, &upper.0);
    }

    /// Each value under its dotted key. Codex applies overrides in no fixed order, and a table would replace what the
    /// server was started with, so a table stays whole only if no key can name its entries.
    pub fn dotted(&self) -> Vec<(String, &Value)> {
        let mut pending: Vec<_> = self.0.iter().rev().map(|(name, value)| (name.clone(), value)).collect();
        let mut leaves = Vec::new();
        while let Some((key, value)) = pending.pop() {
            match value.as_object().filter(|table| !table.keys().any(|name| name.contains('.'))) {
                Some(table) => pending.extend(table.iter().rev().map(|(name, value)| (format!("{key}.{name}"), value))),
                None => leaves.push((key, value)),
            }
        }
        leaves
    }
}

fn merge(lower: &mut Map<String, Value>, upper: Map<String, Value>) {
    for (name, value) in upper {
        match (lower.get_mut(&name), value) {
            (Some(Value::Object(lower)), Value::Object(upper)) => merge(lower, upper),
            (_, value) => drop(lower.insert(name, value)),
        }
    }
}

fn subtract(lower: &mut Map<String, Value>, upper: &Map<String, Value>) {
    for (name, value) in upper {
        match (lower.get_mut(name), value) {
            (Some(Value::Object(lower)), Value::Object(upper)) => subtract(lower, upper),
            _ => drop(lower.remove(name)),
        }
    }
}

/// From values under dotted keys, which is how callers and Codex's `-c` give them.
impl From<&Map<String, Value>> for ConfigTable {
    fn from(dotted: &Map<String, Value>) -> Self {
        let mut table = Self::default();
        dotted.iter().for_each(|(key, value)| table.set(key, value.clone()));
        table
    }
}

impl Serialize for ConfigTable {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_map(self.dotted())
    }
}

/// Leaves out the values, which may be secrets.
impl fmt::Debug for ConfigTable {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.debug_set().entries(self.dotted().into_iter().map(|(key, _)| key)).finish()
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn later_values_win_and_no_key_lies_inside_another() {
        let theirs = json!({ "features": { "a": true, "b": true }, "notify": ["x"], "hooks.state.plain": 1 });
        let mut config = ConfigTable::from(theirs.as_object().unwrap());
        config.set("features.b", false);
        config.set("notify", json!([]));
        config.set_at(&["hooks", "state", "/x/config.toml:stop"], json!({ "enabled": false }));
        config.set("hooks.state.later", 2);
        let state = json!({ "plain": 1, "/x/config.toml:stop": { "enabled": false }, "later": 2 });
        let expected = json!({ "features.a": true, "features.b": false, "notify": [], "hooks.state": state });
        assert_eq!(json!(config), expected);
    }
}
