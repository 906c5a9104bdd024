use std::fmt;
use std::str::FromStr;

use serde::{Deserialize, Deserializer, Serialize, Serializer, de};

/// Crockford's base 32, which leaves out the letters that pass for digits.
const ALPHABET: &[u8; 32] = b"0123456789abcdefghjkmnpqrstvwxyz";
const RANDOM_LEN: usize = 20;

/// Names a stored result: 100 random bits in 20 characters, then the name of its node in a cluster.
///
/// It holds only lower-case letters and digits, so it is safe as a file name and in a URL.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Id([u8; Id::MAX_LEN]);

#[derive(Debug, PartialEq, Eq, thiserror::Error)]
#[error("an id is {RANDOM_LEN} to {} lower-case letters and digits", Id::MAX_LEN)]
pub struct InvalidId;

impl Id {
    pub const MAX_NODE_LEN: usize = 20;
    pub const MAX_LEN: usize = RANDOM_LEN + Self::MAX_NODE_LEN;

    /// `node` is empty outside a cluster.
    pub fn new(random: u128, node: &str) -> Result<Self, InvalidId> {
        let digits = (0..RANDOM_LEN).map(|place| ALPHABET[(random >> (5 * place)) as usize % 32] as char);
        digits.chain(node.chars()).collect::<String>().parse()
    }

    pub fn as_str(&self) -> &str {
        let len = self.0.iter().position(|&byte| byte == 0).unwrap_or(Self::MAX_LEN);
        std::str::from_utf8(&self.0[..len]).expect("an id is ASCII")
    }

    pub fn node(&self) -> Option<&str> {
        Some(&self.as_str()[RANDOM_LEN..]).filter(|node| !node.is_empty())
    }
}

impl FromStr for Id {
    type Err = InvalidId;

    fn from_str(text: &str) -> Result<Self, InvalidId> {
        let plain = |byte: u8| byte.is_ascii_lowercase() || byte.is_ascii_digit();
        if !(RANDOM_LEN..=Self::MAX_LEN).contains(&text.len()) || !text.bytes().all(plain) {
            return Err(InvalidId);
        }
        let mut bytes = [0; Self::MAX_LEN];
        bytes[..text.len()].copy_from_slice(text.as_bytes());
        Ok(Self(bytes))
    }
}

impl fmt::Display for Id {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        out.pad(self.as_str())
    }
}

impl fmt::Debug for Id {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(self, out)
    }
}

impl Serialize for Id {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.serialize_str(self.as_str())
    }
}

impl<'de> Deserialize<'de> for Id {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        String::deserialize(deserializer)?.parse().map_err(de::Error::custom)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_id_carries_100_bits_and_its_node() {
        let id = Id::new(u128::MAX, "east2").unwrap();
        assert_eq!(id.as_str(), "zzzzzzzzzzzzzzzzzzzzeast2");
        assert_eq!(id.node(), Some("east2"));
        assert_ne!(Id::new(1 << 99, ""), Id::new(0, ""));
        assert_eq!(Id::new(7, "").unwrap().node(), None);
    }

    #[test]
    fn nothing_that_could_name_another_file_parses() {
        for text in ["", "short", "../../../../../etc/passwd", "ABCDEFGHJKMNPQRSTVWX", &"a".repeat(41)] {
            assert_eq!(text.parse::<Id>(), Err(InvalidId), "{text}");
        }
    }
}
