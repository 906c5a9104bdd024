//! Why an evaluation ends early.

use spill_proto::Code;

use super::value::Value;

pub type Result<T = Value> = std::result::Result<T, Stop>;

/// Receives a filter's outputs.
pub type Sink<'a, T = Value> = &'a mut dyn FnMut(T) -> Result<()>;

/// A fault, or with `None` a consumer that has had enough and will catch this itself.
pub struct Stop(pub Option<Box<Fault>>);

#[derive(Clone)]
pub struct Fault {
    pub cause: Cause,
    /// The error's value: usually a message.
    pub value: Value,
    /// The offset in the program of the operation that failed.
    pub at: Option<usize>,
    /// What that operation was looking at.
    pub subject: Option<Value>,
    /// The innermost stored container that a loop had reached.
    pub within: Option<Value>,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Cause {
    /// What `try` catches.
    Error,
    /// Something that jq could do and we cannot. If `try` hid it, the answer would differ silently.
    Refused(Code),
    Halt,
}

impl Stop {
    pub const ENOUGH: Self = Self(None);

    #[cold]
    pub fn new(cause: Cause, value: impl Into<Value>) -> Self {
        Self(Some(Box::new(Fault { cause, value: value.into(), at: None, subject: None, within: None })))
    }

    pub fn error(value: impl Into<Value>) -> Self {
        Self::new(Cause::Error, value)
    }

    pub fn unsupported(message: impl Into<Value>) -> Self {
        Self::new(Cause::Refused(Code::BadArgument), message)
    }

    /// An error such as `null (null) has no keys`.
    #[cold]
    pub fn about(value: &Value, complaint: &str) -> Self {
        Self::error(format!("{} {complaint}", value.mention()))
    }

    #[cold]
    pub fn about_both(left: &Value, right: &Value, complaint: &str) -> Self {
        Self::error(format!("{} and {} {complaint}", left.mention(), right.mention()))
    }

    /// Says where it happened, unless that is known already.
    #[cold]
    pub fn located(mut self, at: usize, subject: Option<&Value>) -> Self {
        if let Some(fault) = self.0.as_mut().filter(|fault| fault.at.is_none()) {
            (fault.at, fault.subject) = (Some(at), subject.cloned());
        }
        self
    }

    /// Says which member a loop had reached, unless an inner loop has.
    #[cold]
    pub fn within(mut self, member: impl FnOnce() -> Option<Value>) -> Self {
        if let Some(fault) = self.0.as_mut().filter(|fault| fault.within.is_none()) {
            fault.within =
                member().filter(|member| matches!(member, Value::StoredArray(..) | Value::StoredObject(..)));
        }
        self
    }

    /// The error's value, if `try` may catch it.
    pub fn caught(self) -> Result {
        match self.0 {
            Some(fault) if fault.cause == Cause::Error => Ok(fault.value),
            other => Err(Self(other)),
        }
    }
}
