//! Reads one line of a vendor's JSON into a reader's own type.

use std::borrow::Cow;

use serde::de::value::StrDeserializer;
use serde::de::{self, DeserializeSeed, EnumAccess, IgnoredAny, VariantAccess, Visitor};
use serde::{Deserialize, Deserializer};
use serde_json::Error;
use serde_json::de::StrRead;

use crate::text::abridge;
use crate::{Event, Problem, Reason};

/// Parses a line as one JSON object, or emits the fault that a malformed line is.
pub fn read_json<'a, T: Deserialize<'a>>(line: &'a str, events: &mut Vec<Event>) -> Option<T> {
    // Serde would also fill a struct from an array.
    let read = match line.trim_start().starts_with('{') {
        true => serde_json::from_str(line),
        false => Err(de::Error::custom("not a JSON object")),
    };
    read.map_err(|cause| events.push(malformed(line, &cause))).ok()
}

/// Parses a line into the variant of the enum `T` that its `type` field names. Emits drift for
/// a type that `T` lacks, and a fault for a malformed line.
///
/// `T` derives `Deserialize` with no `tag` attribute: serde's own tagging copies each line into
/// a tree first, which is several times slower. A unit variant ignores the line's fields.
pub fn read_tagged<'a, T: Deserialize<'a>>(line: &'a str, events: &mut Vec<Event>) -> Option<T> {
    #[derive(Deserialize)]
    struct Head<'a> {
        #[serde(rename = "type", borrow)]
        kind: Cow<'a, str>,
    }
    let leading = line.strip_prefix(r#"{"type":""#).and_then(|rest| {
        let end = rest.bytes().position(|byte| matches!(byte, b'"' | b'\\'))?;
        (rest.as_bytes()[end] == b'"').then(|| &rest[..end])
    });
    let kind = match leading {
        Some(kind) => kind.into(),
        None => read_json::<Head>(line, events)?.kind,
    };
    let mut tagged = Tagged { kind: &kind, line, unknown: false };
    let cause = match T::deserialize(&mut tagged) {
        Ok(value) => return Some(value),
        Err(cause) => cause,
    };
    if !tagged.unknown {
        events.push(malformed(line, &cause));
    } else if read_json::<Head>(line, events).is_some() {
        events.push(Event::Drift { kind: kind.into_owned() });
    }
    None
}

fn malformed(line: &str, cause: &Error) -> Event {
    let (cause, shown) = (abridge(cause.to_string(), 200), &line[..line.floor_char_boundary(200)]);
    let detail = format!("unreadable output ({cause}): {shown}");
    Event::Fault(Problem::new(Reason::MalformedOutput, detail))
}

/// Presents a line as the variant `kind`, with the whole line as its contents.
struct Tagged<'k, 'de> {
    kind: &'k str,
    line: &'de str,
    unknown: bool,
}

impl<'de> Tagged<'_, 'de> {
    fn whole<T>(
        &self,
        read: impl FnOnce(&mut serde_json::Deserializer<StrRead<'de>>) -> Result<T, Error>,
    ) -> Result<T, Error> {
        let mut json = serde_json::Deserializer::from_str(self.line);
        let value = read(&mut json)?;
        json.end().map(|()| value)
    }
}

impl<'de> Deserializer<'de> for &mut Tagged<'_, 'de> {
    type Error = Error;

    fn deserialize_any<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Error> {
        visitor.visit_enum(self)
    }

    serde::forward_to_deserialize_any! {
        bool i8 i16 i32 i64 u8 u16 u32 u64 f32 f64 char str string bytes byte_buf option unit
        unit_struct newtype_struct seq tuple tuple_struct map struct enum identifier ignored_any
    }
}

impl<'de> EnumAccess<'de> for &mut Tagged<'_, 'de> {
    type Error = Error;
    type Variant = Self;

    fn variant_seed<S: DeserializeSeed<'de>>(self, seed: S) -> Result<(S::Value, Self), Error> {
        let variant = seed.deserialize(StrDeserializer::<Error>::new(self.kind));
        self.unknown = variant.is_err();
        Ok((variant?, self))
    }
}

impl<'de> VariantAccess<'de> for &mut Tagged<'_, 'de> {
    type Error = Error;

    fn unit_variant(self) -> Result<(), Error> {
        self.whole(|json| IgnoredAny::deserialize(json)).map(drop)
    }

    fn newtype_variant_seed<S: DeserializeSeed<'de>>(self, seed: S) -> Result<S::Value, Error> {
        self.whole(|json| seed.deserialize(json))
    }

    fn tuple_variant<V: Visitor<'de>>(self, _: usize, visitor: V) -> Result<V::Value, Error> {
        self.whole(|json| json.deserialize_map(visitor))
    }

    fn struct_variant<V: Visitor<'de>>(
        self,
        _: &'static [&'static str],
        visitor: V,
    ) -> Result<V::Value, Error> {
        self.whole(|json| json.deserialize_map(visitor))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[derive(Debug, PartialEq, Deserialize)]
    #[serde(rename_all = "snake_case")]
    enum Line {
        Text { data: String },
        Ping,
    }

    fn read(line: &str) -> String {
        let mut events = Vec::new();
        match (read_tagged::<Line>(line, &mut events), events.as_slice()) {
            (Some(line), []) => format!("{line:?}"),
            (None, [Event::Drift { kind }]) => format!("drift {kind}"),
            (None, [Event::Fault(problem)]) => problem.reason.to_string(),
            other => panic!("{other:?}"),
        }
    }

    #[test]
    fn a_line_is_a_variant_or_drift_or_malformed() {
        for (line, expected) in [
            (r#"{"type":"text","data":"a"}"#, r#"Text { data: "a" }"#),
            (r#" {"data": "a", "type": "text"}"#, r#"Text { data: "a" }"#),
            (r#"{"type":"p\u0069ng","more":[1]}"#, "Ping"),
            (r#"{"type":"new","data":{}}"#, "drift new"),
            (r#"{"type":"new","data":"#, "malformed_output"),
            (r#"{"type":"ping"} {}"#, "malformed_output"),
            (r#"{"type":"text","data":1}"#, "malformed_output"),
            (r#"{"data":"a"}"#, "malformed_output"),
            (r#"["text"]"#, "malformed_output"),
        ] {
            assert_eq!(read(line), expected, "{line}");
        }
    }
}
