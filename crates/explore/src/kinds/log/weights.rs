//! Written by `bench/weights/fit.py`, from the labels of LogChunks
//! (Brandt, Panichella, Zaidman and Beller, MSR 2020; CC BY 4.0).

use super::score::{MEASURES, NEIGHBOURHOODS};
use super::signs::Sign;

/// For a sign on the line itself, on one just above it, and on one just below.
#[rustfmt::skip]
pub const OF_SIGNS: [[f32; NEIGHBOURHOODS]; Sign::ALL.len()] = [
    [ 0.0,  0.3,  0.9], // Failure
    [-0.3,  0.1,  0.1], // Error
    [ 1.2,  0.0,  0.2], // Failed
    [ 0.4, -0.2,  0.2], // Exception
    [ 0.4,  0.1, -0.4], // Trouble
    [-1.3, -0.4, -0.1], // Warning
    [ 0.5,  0.0,  0.1], // Expectation
    [-1.1,  0.3, -0.2], // Success
    [-1.2, -1.2, -0.6], // Tally
    [-0.1, -1.2, -0.1], // BadExit
    [-0.3, -0.4,  0.2], // GoodExit
    [ 0.6, -0.2,  0.4], // Red
    [ 1.5,  0.5,  0.9], // Place
    [-0.3, -0.3, -0.4], // Frame
    [ 1.6,  0.2,  0.2], // Numbered
    [ 0.1,  0.2,  0.0], // Change
    [-0.2, -0.4,  0.3], // Command
    [ 0.2,  0.7,  0.4], // Banner
    [-0.8, -0.4, -0.4], // Progress
    [ 0.7,  0.3, -0.1], // Announcing
    [ 0.1,  0.3,  0.6], // Indented
    [-0.1,  0.5, -0.3], // Unspaced
    [-0.8, -0.1, -0.4], // Long
    [-0.5,  0.0,  0.2], // Timed
    [ 0.0,  0.4,  0.8], // Blank
];

#[rustfmt::skip]
pub const OF_MEASURES: [f32; MEASURES.len()] = [
    -0.3, // lines of its pattern
    -1.5, // lines of its wording
     0.5, // wordings of its pattern
     0.6, // first of its pattern
     0.0, // distance to the end
     1.8, // near before a bad exit
     0.7, // far before a bad exit
    -1.3, // before a good exit
    -0.1, // after a bad exit
     0.0, // after the last bad exit
     0.1, // near before a bad tally
     1.4, // far before a bad tally
    -0.1, // before a good tally
     0.5, // explains a failure
     0.6, // a cause
];
