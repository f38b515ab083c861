//! Writes RFC 8785 canonical JSON, and refuses any number that it would have to round.

use minijinja::Value;
use minijinja::value::ValueKind;

use super::fields::{Fields, name};

pub const MAX_DEPTH: usize = 100;
const EXACT_INTEGERS: u64 = 1 << 53;

#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum DataError {
    #[error("JSON can't hold the number {0} exactly; write it as a string")]
    Inexact(String),
    #[error("it is larger than the limit of {0} bytes")]
    TooLarge(usize),
    #[error("it nests deeper than the limit of {MAX_DEPTH} levels")]
    TooDeep,
    #[error("it is not JSON: {0}")]
    NotJson(String),
}

pub fn write(value: &Value, limit: usize, max_depth: usize) -> Result<String, DataError> {
    let mut writer = Writer { out: Vec::with_capacity(64), limit, max_depth };
    writer.value(value, 0)?;
    Ok(String::from_utf8(writer.out).expect("JSON written from strings is UTF-8"))
}

struct Writer {
    out: Vec<u8>,
    limit: usize,
    max_depth: usize,
}

impl Writer {
    fn value(&mut self, value: &Value, depth: usize) -> Result<(), DataError> {
        if depth > self.max_depth {
            return Err(DataError::TooDeep);
        }
        match value.kind() {
            ValueKind::None => self.out.extend(b"null"),
            ValueKind::Bool => {
                self.out.extend(if value.is_true() { "true" } else { "false" }.bytes())
            }
            ValueKind::Number => self.number(value)?,
            ValueKind::String => self.string(value.as_str().unwrap_or_default())?,
            ValueKind::Seq | ValueKind::Iterable => self.array(value, depth)?,
            ValueKind::Map => self.object(value, depth)?,
            _ => return Err(DataError::NotJson(format!("{value:?}"))),
        }
        self.room_for(0)
    }

    fn room_for(&self, bytes: usize) -> Result<(), DataError> {
        if self.out.len() + bytes > self.limit {
            Err(DataError::TooLarge(self.limit))
        } else {
            Ok(())
        }
    }

    fn number(&mut self, value: &Value) -> Result<(), DataError> {
        if let Some(small) = value.as_i64().filter(|n| n.unsigned_abs() <= EXACT_INTEGERS) {
            self.out.extend(itoa::Buffer::new().format(small).bytes());
            return Ok(());
        }
        let typed = value.to_string();
        let double: f64 = typed.parse().unwrap_or(f64::NAN);
        let mut buffer = ryu_js::Buffer::new();
        let written = buffer.format(double);
        if !double.is_finite() || (value.is_integer() && digits(written) != digits(&typed)) {
            return Err(DataError::Inexact(typed));
        }
        self.out.extend(written.bytes());
        Ok(())
    }

    /// serde_json escapes exactly the characters that the RFC does, in the same way.
    fn string(&mut self, text: &str) -> Result<(), DataError> {
        self.room_for(text.len())?;
        self.out.reserve(text.len() + 16);
        serde_json::to_writer(&mut self.out, text).map_err(|e| DataError::NotJson(e.to_string()))
    }

    fn array(&mut self, value: &Value, depth: usize) -> Result<(), DataError> {
        self.out.push(b'[');
        for (index, item) in value.try_iter().into_iter().flatten().enumerate() {
            if index > 0 {
                self.out.push(b',');
            }
            self.value(&item, depth + 1)?;
        }
        self.out.push(b']');
        Ok(())
    }

    fn object(&mut self, value: &Value, depth: usize) -> Result<(), DataError> {
        // UTF-8 and UTF-16 sort alike, but for the characters beyond 16 bits.
        let fields = value.downcast_object_ref::<Fields>();
        if let Some(Fields(members)) =
            fields.filter(|it| it.0.iter().all(|(key, _)| name(key).is_ascii()))
        {
            return self.members(members, depth);
        }
        let pairs = value.as_object().and_then(|object| object.try_iter_pairs());
        let named = pairs.into_iter().flatten().map(|(key, value)| match key.as_str() {
            Some(_) => (key, value),
            None => (key.to_string().into(), value),
        });
        let mut members: Vec<(Value, Value)> = named.collect();
        members.sort_by(|a, b| name(&a.0).encode_utf16().cmp(name(&b.0).encode_utf16()));
        self.members(&members, depth)
    }

    fn members(&mut self, members: &[(Value, Value)], depth: usize) -> Result<(), DataError> {
        self.out.push(b'{');
        for (index, (key, member)) in members.iter().enumerate() {
            if index > 0 {
                self.out.push(b',');
            }
            self.string(name(key))?;
            self.out.push(b':');
            self.value(member, depth + 1)?;
        }
        self.out.push(b'}');
        Ok(())
    }
}

/// Looks through valid JSON text for a number that reading it would round without a word.
pub fn refuse_inexact(json: &str) -> Result<(), DataError> {
    let mut characters = json.char_indices();
    while let Some((at, character)) = characters.next() {
        if character == '"' {
            while let Some((_, inner)) = characters.next().filter(|(_, inner)| *inner != '"') {
                if inner == '\\' {
                    characters.next();
                }
            }
        } else if character.is_ascii_digit() {
            let in_number = |c: char| c.is_ascii_digit() || ".eE+-".contains(c);
            let number = json[at..].split(|c| !in_number(c)).next().unwrap_or_default();
            if !survives(number) {
                return Err(DataError::Inexact(number.into()));
            }
            characters.by_ref().take(number.len() - 1).for_each(drop);
        }
    }
    Ok(())
}

/// Seventeen digits are how programs print a double, so a fraction that long names one.
pub fn survives(number: &str) -> bool {
    if number.len() <= 15 && !number.contains(['e', 'E']) {
        return true;
    }
    let double: f64 = number.parse().unwrap_or(f64::NAN);
    let typed = digits(number);
    let printed_double = double.is_normal() && double.fract() != 0.0 && typed.len() <= 17;
    printed_double || typed == digits(ryu_js::Buffer::new().format(double)) && double.is_finite()
}

/// The significant digits.
fn digits(number: &str) -> String {
    let mantissa = number.split(['e', 'E']).next().unwrap_or_default();
    let digits: String = mantissa.chars().filter(char::is_ascii_digit).collect();
    digits.trim_matches('0').into()
}
