use std::io::Cursor;

use image::{ImageFormat, Rgba, RgbaImage};
use spill_proto::Query;

use crate::support::*;

/// Noise on the left, and nothing on the right.
fn png(width: u32, height: u32) -> Vec<u8> {
    let pixel = |x: u32, y: u32| {
        let [red, green, blue, _] = (x * 7919 + y * 104_729).wrapping_pow(3).to_be_bytes();
        Rgba(if x < width / 2 { [red, green, blue, 255] } else { [0; 4] })
    };
    let mut bytes = Cursor::new(Vec::new());
    RgbaImage::from_fn(width, height, pixel).write_to(&mut bytes, ImageFormat::Png).unwrap();
    bytes.into_inner()
}

fn within(max_image_bytes: u64) -> Query {
    Query { max_image_bytes, ..small(read(0)) }
}

#[test]
fn an_image_that_fits_comes_back_as_it_is() {
    let image = Stored::new(png(40, 20)).try_page(&within(100_000)).unwrap().image.unwrap();
    assert_eq!((image.mime.as_str(), image.bytes), ("image/png", png(40, 20)));
}

#[test]
fn a_larger_one_is_scaled_down_onto_white() {
    let page = Stored::new(png(300, 150)).try_page(&within(8000)).unwrap();
    assert_eq!(status(&page)["width"], 300);
    let bytes = page.image.unwrap().bytes;
    assert!(bytes.len().div_ceil(3) * 4 <= 8000);
    let scaled = image::load_from_memory(&bytes).unwrap().into_rgb8();
    assert!(scaled.width().abs_diff(2 * scaled.height()) <= 1);
    assert!(scaled.get_pixel(scaled.width() - 1, 0).0.iter().all(|&channel| channel > 250));
}

#[test]
fn one_that_is_damaged_or_not_wanted_is_refused() {
    let refusal = Stored::new(&png(40, 20)[..200]).try_page(&within(100_000)).unwrap_err();
    assert_has(&refusal.to_string(), &["damaged", "spill cat"]);
    assert_has(&Stored::new(png(40, 20)).refusal(read(0)), &["image/png", "spill cat"]);
}
