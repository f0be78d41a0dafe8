//! A user's TOML or JSON settings, edited by key so that everything else stays as they wrote it.

mod json;
mod toml;

use serde_json::Value;

const BOM: &str = "\u{feff}";

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Format {
    Toml,
    Json,
}

pub(crate) trait Document {
    /// The value at a path of keys.
    fn get(&self, keys: &[&str]) -> Option<Value>;
    /// Sets a string or a list of strings, creating the tables above it.
    fn set(&mut self, keys: &[&str], value: &Value) -> Result<(), String>;
    /// Removes a value, and each table above it that held nothing else.
    fn remove(&mut self, keys: &[&str]);
    fn text(&self) -> String;
}

impl Format {
    /// `text` after `change`. If no value changes, no byte does.
    pub(crate) fn edit(
        self,
        text: &str,
        change: impl FnOnce(&mut dyn Document) -> Result<(), String>,
    ) -> Result<String, String> {
        let (bom, plain) = text.strip_prefix(BOM).map_or(("", text), |rest| (BOM, rest));
        let mut document = self.parse(plain)?;
        let untouched = document.text();
        change(&mut *document)?;
        let edited = document.text();
        if edited == untouched {
            return Ok(text.to_owned());
        }
        self.parse(&edited).map_err(|cause| format!("its layout cannot be edited ({cause})"))?;
        Ok(format!("{bom}{edited}"))
    }

    fn parse(self, text: &str) -> Result<Box<dyn Document>, String> {
        Ok(match self {
            Self::Toml => Box::new(toml::Toml::parse(text)?),
            Self::Json => Box::new(json::Json::parse(text)?),
        })
    }
}
