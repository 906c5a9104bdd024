//! A stored image, as one that a model can be shown.

use std::io::Cursor;

use image::codecs::jpeg::JpegEncoder;
use image::{DynamicImage, ImageDecoder, ImageError, ImageFormat, ImageReader, Rgb, RgbImage};
use spill_proto::{Code, Image, Info, Page, Refusal};

use super::page::{PageBuilder, Status};

/// Models' interfaces refuse images with a longer side.
const MAX_SIDE: u32 = 8000;
/// They scale images down to about this, so once an image has to change, more would be wasted.
const USEFUL_SIDE: u32 = 2000;
const MIN_SIDE: u32 = 16;
const MAX_DECODED: u64 = 512 << 20;
const JPEG_QUALITY: u8 = 85;

pub fn is_shown(mime: &str) -> bool {
    mime.starts_with("image/")
}

/// Whether it starts as an image of a format that can be shown. The rest may still be damaged.
pub fn has_readable_header(bytes: &[u8]) -> bool {
    let reader = ImageReader::new(Cursor::new(bytes)).with_guessed_format();
    reader.is_ok_and(|reader| reader.into_dimensions().is_ok())
}

pub fn read(page: PageBuilder, bytes: &[u8]) -> Result<Page, Refusal> {
    let most = usize::try_from(page.question.max_image_bytes / 4 * 3).unwrap_or(usize::MAX);
    let (image, (width, height), shown) =
        fit(bytes, most).map_err(|error| refusal(page.info, &error))?.ok_or_else(|| {
            Code::Limit.because(format!(
                "the image does not fit the allowance for media; get it with `spill cat {}`",
                page.info.id
            ))
        })?;
    let status =
        Status::default().with("eof", !page.is_growing()).with("width", width).with("height", height);
    let status = status.with_some("scaled_to", shown.map(|(width, height)| format!("\"{width}x{height}\"")));
    Ok(Page { image: Some(image), ..page.finish(status, None) })
}

fn refusal(info: &Info, error: &ImageError) -> Refusal {
    let (code, cause) = match error {
        ImageError::Limits(_) => (Code::Limit, "it has too many pixels".into()),
        ImageError::Unsupported(_) => (Code::BadArgument, "only PNG, JPEG, GIF and WebP can".into()),
        other => (
            Code::BadArgument,
            format!(
                "it is damaged or unfinished ({})",
                crate::budget::clip(other.to_string().as_bytes(), 200)
            ),
        ),
    };
    code.because(format!("this image cannot be shown: {cause}; get its bytes with `spill cat {}`", info.id))
}

type Size = (u32, u32);

/// The image in at most `most` bytes, its original size, and its new size if it had to change.
fn fit(bytes: &[u8], most: usize) -> Result<Option<(Image, Size, Option<Size>)>, ImageError> {
    let format = image::guess_format(bytes)?;
    let mut decoder = ImageReader::with_format(Cursor::new(bytes), format).into_decoder()?;
    let size = decoder.dimensions();
    let mut limits = image::Limits::default();
    limits.max_alloc = Some(MAX_DECODED);
    limits.reserve(decoder.total_bytes())?;
    let orientation = decoder.orientation()?;
    // Decoded even if it fits: a broken image in a conversation makes every later request fail.
    let mut original = DynamicImage::from_decoder(decoder)?;
    if bytes.len() <= most && size.0.max(size.1) <= MAX_SIDE {
        return Ok(Some((Image { mime: format.to_mime_type().into(), bytes: bytes.to_vec() }, size, None)));
    }
    original.apply_orientation(orientation);

    let mut side = size.0.max(size.1).min(USEFUL_SIDE);
    loop {
        let scaled = on_white(original.thumbnail(side, side));
        let mut bytes = Vec::new();
        JpegEncoder::new_with_quality(&mut bytes, JPEG_QUALITY).encode_image(&scaled)?;
        if bytes.len() <= most {
            let mime = ImageFormat::Jpeg.to_mime_type().into();
            return Ok(Some((Image { mime, bytes }, size, Some(scaled.dimensions()))));
        }
        // The bytes go with the area.
        side = (f64::from(side) * (most as f64 / bytes.len() as f64).sqrt() * 0.95) as u32;
        if side < MIN_SIDE {
            return Ok(None);
        }
    }
}

/// JPEG has no transparency, and dark text on a clear ground would vanish on black.
fn on_white(image: DynamicImage) -> RgbImage {
    if !image.color().has_alpha() {
        return image.into_rgb8();
    }
    let image = image.into_rgba8();
    RgbImage::from_fn(image.width(), image.height(), |x, y| {
        let [red, green, blue, alpha] = image.get_pixel(x, y).0;
        Rgb([red, green, blue].map(|channel| 255 - (u16::from(255 - channel) * u16::from(alpha) / 255) as u8))
    })
}
