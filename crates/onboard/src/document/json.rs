//! JSON with comments, as a syntax tree.

use jsonc_parser::ParseOptions;
use jsonc_parser::cst::{CstInputValue, CstNode, CstObject, CstRootNode};
use serde_json::Value;

use super::Document;

pub(super) struct Json(CstRootNode);

impl Json {
    pub(super) fn parse(text: &str) -> Result<Self, String> {
        let options = ParseOptions {
            allow_loose_object_property_names: false,
            allow_missing_commas: false,
            allow_single_quoted_strings: false,
            ..ParseOptions::default()
        };
        let root = CstRootNode::parse(text, &options);
        let root = root.map_err(|cause| format!("not valid JSON: {cause}"))?;
        if root.value().is_some() && root.object_value().is_none() {
            return Err("the file is not a JSON object".into());
        }
        Ok(Self(root))
    }

    fn object(&self, keys: &[&str]) -> Option<CstObject> {
        keys.iter().try_fold(self.0.object_value()?, |object, key| object.object_value(key))
    }
}

impl Document for Json {
    fn get(&self, keys: &[&str]) -> Option<Value> {
        let (last, above) = keys.split_last()?;
        self.object(above)?.get(last)?.value()?.to_serde_value()
    }

    fn set(&mut self, keys: &[&str], value: &Value) -> Result<(), String> {
        let Some((last, above)) = keys.split_last() else { return Ok(()) };
        let mut object = self.0.object_value_or_set();
        for key in above {
            // The CLIs read the last of two equal keys and this tree finds the first.
            let names = object.properties().into_iter().filter_map(|field| field.decoded_name());
            if names.filter(|name| name == key).count() > 1 {
                return Err(format!("the key {key:?} appears twice"));
            }
            let below = object.object_value_or_create(key);
            object = below.ok_or_else(|| format!("`{key}` is not an object"))?;
        }
        let text = |value: &Value| CstInputValue::from(value.as_str().unwrap_or_default());
        let value = match value {
            Value::Array(items) => CstInputValue::Array(items.iter().map(text).collect()),
            _ => text(value),
        };
        match object.get(last) {
            Some(field) => field.set_value(value),
            None => drop(object.append(last, value)),
        }
        Ok(())
    }

    fn remove(&mut self, keys: &[&str]) {
        let Some((last, above)) = keys.split_last() else { return };
        let Some(object) = self.object(above) else { return };
        object.get(last).into_iter().for_each(|field| field.remove());
        if object.properties().is_empty() && !object.children().iter().any(CstNode::is_comment) {
            self.remove(above);
        }
    }

    fn text(&self) -> String {
        self.0.to_string()
    }
}
