//! A page of the passages that fit a question best.

use spill_proto::{Code, Page, Refusal};

use super::lines::Window;
use super::page::PageBuilder;
use crate::views::Views;

/// What later searches of the same text reuse.
#[derive(Default)]
pub struct Kept {}

impl Kept {
    pub fn memory(&self) -> usize {
        0
    }
}

pub fn page(
    _page: PageBuilder,
    _views: &Views,
    _window: &Window,
    _query: &str,
    _kept: &mut Kept,
) -> Result<Page, Refusal> {
    Err(Code::Unavailable.because("search is not available"))
}
