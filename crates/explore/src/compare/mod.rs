//! What changed between two results.

use spill_proto::{Code, Refusal};

use crate::query::Listing;
use crate::views::Views;

pub fn listing(_earlier: &Views, _later: &Views, _exact: bool) -> Result<Listing, Refusal> {
    Err(Code::Unavailable.because("diff is not available"))
}
