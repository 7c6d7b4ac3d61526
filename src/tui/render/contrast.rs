//! Keeping text readable on the shades that devdeck paints under it.
//!
//! A theme cannot see to that alone: its text may be the terminal's own colour, and with 256
//! colours a shade comes out far brighter than it was meant.

use super::fallback::Depth;
use crate::config::theme::{Background, Colour};
use palette::Srgb;
use palette::color_difference::Wcag21RelativeContrast;
use ratatui::buffer::Buffer;
use ratatui::style::Color;
use std::collections::HashMap;

pub type Rgb = [u8; 3];

/// WCAG's least ratio for ordinary text.
pub const READABLE: f32 = 4.5;
const BLACK: Rgb = [0; 3];
const WHITE: Rgb = [255; 3];
/// From a colour to black or white.
const STEPS: u16 = 10;

pub fn ratio(one: Rgb, other: Rgb) -> f32 {
    let real = |colour: Rgb| Srgb::from(colour).into_format::<f32>();
    real(one).relative_contrast(real(other))
}

pub fn background_of(colour: Rgb) -> Background {
    if ratio(colour, BLACK) > ratio(colour, WHITE) {
        Background::Light
    } else {
        Background::Dark
    }
}

/// The first 16 indices and the default are whatever the terminal makes them.
pub fn rgb_of(colour: Color) -> Option<Rgb> {
    let level = |step: u8| if step == 0 { 0 } else { 55 + 40 * step };
    match colour {
        Color::Rgb(red, green, blue) => Some([red, green, blue]),
        Color::Indexed(grey @ 232..) => Some([8 + 10 * (grey - 232); 3]),
        Color::Indexed(index @ 16..) => {
            let at = index - 16;
            Some([at / 36, at / 6 % 6, at % 6].map(level))
        }
        _ => None,
    }
}

/// The colour that each text colour gets on each shade.
#[derive(Default)]
pub struct Inks(HashMap<(Color, Color), Color>);

impl Inks {
    pub fn apply(&mut self, screen: &mut Buffer, depth: Depth) {
        let mut last = ((Color::Reset, Color::Reset), Color::Reset);
        for cell in screen
            .content
            .iter_mut()
            .filter(|cell| cell.bg != Color::Reset)
        {
            let pair = (cell.fg, cell.bg);
            if pair != last.0 {
                let ink = self
                    .0
                    .entry(pair)
                    .or_insert_with(|| ink(cell.fg, cell.bg, depth));
                last = (pair, *ink);
            }
            cell.fg = last.1;
        }
    }
}

/// `text`, moved towards black or white only as far as it must be.
fn ink(text: Color, shade: Color, depth: Depth) -> Color {
    let Some(shade) = rgb_of(shade) else {
        return text;
    };
    let (usual, strongest) = match background_of(shade) {
        Background::Dark => ([228; 3], WHITE),
        Background::Light => ([28; 3], BLACK),
    };
    let start = match rgb_of(text) {
        Some(colour) if ratio(colour, shade) >= READABLE => return text,
        Some(colour) => colour,
        None if text == Color::Reset => usual,
        None => return text,
    };
    let moved = |step: u16| {
        let [red, green, blue] = [0, 1, 2].map(|at| {
            let sum = u16::from(start[at]) * (STEPS - step) + u16::from(strongest[at]) * step;
            (sum / STEPS) as u8
        });
        depth.colour(Colour::Rgb(red, green, blue))
    };
    let is_readable =
        |colour: &Color| rgb_of(*colour).is_some_and(|colour| ratio(colour, shade) >= READABLE);
    (0..STEPS)
        .map(moved)
        .find(is_readable)
        .unwrap_or_else(|| moved(STEPS))
}
