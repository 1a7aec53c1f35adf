//! The `config` of a fork.

use serde::Serialize;
use serde_json::{Map, Value};

/// Config values by dotted key, where what is set later wins.
///
/// Codex applies overrides in no fixed order, and a table replaces its siblings' values. So tables are taken apart,
/// and no key is left that lies inside another.
#[derive(Debug, Clone, Default, PartialEq, Serialize)]
pub struct Overrides(Map<String, Value>);

impl Overrides {
    pub fn set(&mut self, key: &str, value: impl Into<Value>) {
        match value.into() {
            Value::Object(table) => table.into_iter().for_each(|(name, value)| self.set_in(key, &name, value)),
            value => self.put(key.split('.').collect(), value),
        }
    }

    /// Sets the entry `name` of a table. Unlike a key, `name` may hold dots, as paths do.
    pub fn set_in(&mut self, table: &str, name: &str, value: Value) {
        if !name.contains('.') {
            return self.set(&format!("{table}.{name}"), value);
        }
        if !self.0.keys().any(|key| key == table || inside(table, key)) {
            // No key can name this entry, so its table has to go whole.
            let (parts, rest) = std::mem::take(&mut self.0).into_iter().partition(|(key, _)| inside(key, table));
            self.0 = rest;
            self.0.insert(table.to_owned(), Value::Object(Map::new()));
            Map::into_iter(parts).for_each(|(key, value)| self.set(&key, value));
        }
        self.put(table.split('.').chain([name]).collect(), value);
    }

    /// Drops `key` and all inside it.
    pub fn remove(&mut self, key: &str) {
        self.0.retain(|other, _| other != key && !inside(other, key));
    }

    pub fn iter(&self) -> impl Iterator<Item = (&str, &Value)> {
        self.0.iter().map(|(key, value)| (key.as_str(), value))
    }

    pub fn get(&self, key: &str) -> Option<&Value> {
        self.0.get(key)
    }

    /// The names of the entries that are set in `table`.
    pub fn names_in(&self, table: &str) -> Vec<String> {
        let names = self.0.keys().filter_map(|key| key.strip_prefix(table)?.strip_prefix('.')?.split('.').next());
        names.map(str::to_owned).collect()
    }

    fn put(&mut self, path: Vec<&str>, value: Value) {
        let held = (1..path.len()).find(|&length| self.0.contains_key(&path[..length].join(".")));
        let (key, within) = path.split_at(held.unwrap_or(path.len()));
        let key = key.join(".");
        self.0.retain(|other, _| !inside(other, &key));
        let place = within.iter().fold(self.0.entry(key).or_insert(Value::Null), |place, name| {
            if !place.is_object() {
                *place = Value::Object(Map::new());
            }
            &mut place[name]
        });
        *place = value;
    }
}

fn inside(key: &str, table: &str) -> bool {
    key.strip_prefix(table).is_some_and(|rest| rest.starts_with('.'))
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn later_values_win_and_no_key_lies_inside_another() {
        let theirs = json!({ "features": { "a": true, "b": true }, "notify": ["x"], "hooks.state.plain": 1 });
        let mut overrides = Overrides::default();
        theirs.as_object().unwrap().iter().for_each(|(key, value)| overrides.set(key, value.clone()));
        overrides.set("features.b", false);
        overrides.set("notify", json!([]));
        overrides.set_in("hooks.state", "/x/config.toml:stop", json!({ "enabled": false }));
        overrides.set("hooks.state.later", 2);
        let state = json!({ "plain": 1, "/x/config.toml:stop": { "enabled": false }, "later": 2 });
        assert_eq!(
            json!(overrides),
            json!({ "features.a": true, "features.b": false, "notify": [], "hooks.state": state })
        );
    }
}
