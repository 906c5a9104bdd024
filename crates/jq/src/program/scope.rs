//! What names mean at one point of a program.

use std::rc::Rc;

use jaq_core::load::parse::{Def, Term};

use super::expr::Id;

#[derive(Clone)]
pub enum Meaning<'t> {
    Variable(Id),
    Label(Id),
    /// Unless it calls itself, with the scope that it was written in, so that it can be inlined.
    Function(Id, &'t Def<&'t str>, Option<Scope<'t>>),
    /// Of this function, with its place among the parameters.
    Parameter(Id, usize),
    /// An argument of a function that is being inlined, with the scope that it was written in.
    Argument(&'t Term<&'t str>, Scope<'t>),
}

#[derive(Clone, Default)]
pub struct Scope<'t>(Option<Rc<(&'t str, Meaning<'t>, Scope<'t>)>>);

impl<'t> Scope<'t> {
    pub fn with(&self, name: &'t str, meaning: Meaning<'t>) -> Self {
        Self(Some(Rc::new((name, meaning, self.clone()))))
    }

    /// Innermost first.
    pub fn entries(&self) -> impl Iterator<Item = (&'t str, &Meaning<'t>)> {
        std::iter::successors(self.0.as_deref(), |entry| entry.2.0.as_deref())
            .map(|entry| (entry.0, &entry.1))
    }

    pub fn meanings(&self, name: &str) -> impl Iterator<Item = &Meaning<'t>> {
        self.entries().filter(move |entry| entry.0 == name).map(|entry| entry.1)
    }
}
