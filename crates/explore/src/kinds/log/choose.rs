//! Shares a preview's budget between the verdict, the causes, what is unusual, and the ends.
//!
//! Each step may fill the budget up to its percentage, so what one leaves goes to those after it.

use super::census::Census;
use super::failures::{Failures, MAX_FAILED_TESTS};
use super::score::Survey;
use super::sheet::{Section, Sheet};
use super::signs::Sign;
use super::unusual;

/// Bytes for a line that matters most. Others get a share of this.
const LINE_BYTES: usize = 200;
/// No more of each end is shown of a run that failed, or where lines repeat, unless the text is short.
const END_LINES: usize = 3;
const SHORT_TEXT_LINES: usize = 60;

pub struct Choice {
    pub preview: String,
    /// The line most likely to say what went wrong, unless that is a service's routine.
    pub lead: Option<usize>,
    /// The first lines of the causes that found no room.
    pub causes_left: Vec<usize>,
}

pub fn choose(census: &Census, budget: usize) -> Choice {
    let survey = Survey::of(census);
    let failures = Failures::of(census, &survey);
    let causes = || failures.causes.iter().copied();
    // Few lines, or a large budget, leave room for longer ones.
    let wide = (budget / 8 * 7 / census.len().clamp(1, 9)).max(LINE_BYTES.min(budget / 3)).saturating_sub(16);
    let narrow = if census.len() <= 10 { wide } else { wide / 5 * 3 };
    let mut sheet = Sheet::new(census, &survey.causes, budget);

    sheet.fill(Section::Verdict, narrow, 30).with(failures.verdict());
    sheet.fill(Section::Failures, wide, 100).with(failures.lead);
    sheet
        .fill(Section::Failures, narrow, 100)
        .with_unlike(failures.commonest().chain(failures.crash()), usize::MAX);
    sheet.fill(Section::Failures, narrow, 75).with(failures.lead.and_then(|lead| failures.place(lead)));
    sheet.fill(Section::Failures, wide / 4 * 3, 75).with_unlike(causes(), usize::MAX);
    sheet.fill(Section::Failures, narrow, 85).with_unlike(failures.names(), MAX_FAILED_TESTS);
    let shown: Vec<_> = causes().filter(|&line| sheet.has(line)).collect();
    sheet.fill(Section::Failures, narrow, 75).with(shown.iter().filter_map(|&line| failures.place(line)));
    sheet.fill(Section::Failures, narrow, 75).with(shown.iter().flat_map(|&line| failures.listed_with(line)));

    let is_written = |line: &usize| !census.signs(*line).has(Sign::Blank);
    let ends = [(0..census.len()).rfind(is_written), (0..census.len()).find(is_written)];
    let is_long = census.len() > SHORT_TEXT_LINES;
    sheet
        .fill(Section::Ends, if is_long && failures.has_failed { wide / 3 } else { wide }, 100)
        .with(ends.into_iter().flatten());

    let explanations = failures.explanations(|line| !sheet.has_like(line));
    sheet.fill(Section::Failures, narrow, if failures.has_failed { 100 } else { 78 }).with(explanations);
    let is_regular = unusual::is_regular(census);
    let unusual_share = if is_regular { 92 } else { 92.min(sheet.percent_used() + 35) };
    sheet.fill(Section::Unusual, wide, unusual_share).with(unusual::lines(census));
    sheet.fill(Section::Failures, narrow, 100).with_unlike(causes(), usize::MAX);
    sheet.fill(Section::Ends, wide, 100).with_ends(if is_long && (failures.has_failed || is_regular) {
        END_LINES
    } else {
        usize::MAX
    });

    let causes_left = causes().filter(|&line| !sheet.has_like(line)).collect();
    let lead = failures.lead.filter(|&line| failures.has_failed || !census.pattern(line).is_common());
    Choice { preview: sheet.finish(), lead, causes_left }
}
