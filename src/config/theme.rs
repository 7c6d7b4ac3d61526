//! Themes, in pi's JSON format: named colours, each a hex value, an index, OKLCH, OKHSL or a
//! variable. A file may also name two others, for a dark and for a light terminal.

use super::assets::{Asset, Assets, Kind};
use crate::base::{Problem, Result, msg};
use palette::convert::FromColorUnclamped;
use palette::{Clamp, IsWithinBounds, Okhsl, Oklch, Srgb};
use serde::Deserialize;
use serde_json::Value;
use std::collections::BTreeMap;

#[derive(Debug, Clone, Copy, PartialEq)]
pub enum Colour {
    /// The terminal's own.
    Default,
    Index(u8),
    Rgb(u8, u8, u8),
}

#[derive(Debug, Clone, Default, PartialEq)]
pub struct Theme {
    colours: Colours,
    /// In their place on a light terminal, if it is a pair.
    on_light: Option<Colours>,
}

type Colours = BTreeMap<String, Colour>;

/// The terminal's background.
#[derive(Debug, Clone, Copy, PartialEq)]
pub enum Background {
    Dark,
    Light,
}

#[derive(Deserialize)]
struct Pair {
    dark: String,
    light: String,
}

#[derive(Deserialize)]
struct RawTheme {
    #[serde(default)]
    vars: BTreeMap<String, Value>,
    colors: BTreeMap<String, Value>,
}

impl RawTheme {
    /// Follows variables, but not round a circle for ever.
    fn resolve<'a>(&'a self, mut value: &'a Value) -> Option<Colour> {
        for _ in 0..64 {
            if let Some(colour) = parse_colour(value) {
                return Some(colour);
            }
            value = self.vars.get(value.as_str()?)?;
        }
        None
    }
}

impl Theme {
    pub const USUAL: &str = "auto";

    pub fn load(assets: &Assets, name: &str) -> Result<Self> {
        let asset = assets.load(Kind::Theme, name)?;
        let Ok(pair) = serde_json::from_str::<Pair>(&asset.text) else {
            return Ok(Self {
                colours: Self::parse(&asset)?,
                on_light: None,
            });
        };
        let half = |name| Self::parse(&assets.load(Kind::Theme, name)?);
        Ok(Self {
            colours: half(&pair.dark)?,
            on_light: Some(half(&pair.light)?),
        })
    }

    /// The built-in one, whatever the user's files hold.
    pub fn usual() -> Self {
        Self::load(&Assets::default(), Self::USUAL).expect("the built-in themes are tested")
    }

    fn parse(asset: &Asset) -> Result<Colours> {
        let raw: RawTheme = serde_json::from_str(&asset.text).map_err(|error| {
            Problem::literal(error.to_string())
                .at(&asset.origin, error.line().max(1))
                .hint(msg!("hint.theme_form"))
        })?;
        let mut colours = BTreeMap::new();
        for (key, value) in &raw.colors {
            let Some(colour) = raw.resolve(value) else {
                let offset = asset.text.rfind(&format!("\"{key}\"")).unwrap_or(0);
                let message = msg!("error.not_a_colour", value = value);
                return Err(asset
                    .problem(offset, message)
                    .hint(msg!("hint.colour_form")));
            };
            colours.insert(key.clone(), colour);
        }
        Ok(colours)
    }

    pub fn colour(&self, key: &str, background: Background) -> Colour {
        let colours = match &self.on_light {
            Some(colours) if background == Background::Light => colours,
            _ => &self.colours,
        };
        colours.get(key).copied().unwrap_or(Colour::Default)
    }
}

fn parse_colour(value: &Value) -> Option<Colour> {
    if let Some(index) = value.as_u64() {
        return u8::try_from(index).ok().map(Colour::Index);
    }
    let text = value.as_str()?.trim().to_lowercase();
    if text.is_empty() {
        return Some(Colour::Default);
    }
    let call = text.strip_suffix(')').and_then(|call| call.split_once('('));
    let rgb: Srgb<u8> = match call {
        Some((space, numbers)) => perceptual(space.trim(), numbers)?.clamp().into_format(),
        None if text.is_ascii() => text.strip_prefix('#')?.parse().ok()?,
        None => return None,
    };
    Some(Colour::Rgb(rgb.red, rgb.green, rgb.blue))
}

fn perceptual(space: &str, numbers: &str) -> Option<Srgb<f64>> {
    let number = |text: &str| match text.strip_suffix('%') {
        Some(percent) => percent.parse::<f64>().ok().map(|percent| percent / 100.0),
        None => text.trim_end_matches("deg").parse().ok(),
    };
    let numbers: Vec<f64> = numbers
        .split_whitespace()
        .map(|text| number(text).filter(|number| number.is_finite()))
        .collect::<Option<_>>()?;
    match (space, &numbers[..]) {
        ("okhsl", &[hue, saturation @ 0.0..=1.0, lightness @ 0.0..=1.0]) => Some(
            Srgb::from_color_unclamped(Okhsl::new(hue, saturation, lightness)),
        ),
        ("oklch", &[lightness @ 0.0..=1.0, chroma @ (0.0..), hue]) => {
            // A colour that a screen cannot show loses chroma, and keeps its hue and lightness.
            let at = |percent: u8| {
                Srgb::from_color_unclamped(Oklch::new(
                    lightness,
                    chroma * f64::from(percent) / 100.0,
                    hue,
                ))
            };
            Some(
                (1..=100)
                    .rev()
                    .map(at)
                    .find(IsWithinBounds::is_within_bounds)
                    .unwrap_or_else(|| at(0)),
            )
        }
        _ => None,
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_form_of_colour_is_read() {
        let colour = |text: &str| parse_colour(&text.into());
        let same_red = [
            "#F00",
            "#ff0000",
            "oklch(62.7955% 0.257680 29.2339)",
            "OKHSL(29.2339deg 100% 56.8085%)",
        ];
        assert_eq!(same_red.map(colour), [Some(Colour::Rgb(255, 0, 0)); 4]);
        assert_eq!(colour("oklch(1 0.4 120)"), Some(Colour::Rgb(255, 255, 255)));
        assert_eq!(
            [
                "#ff",
                "#中文",
                "okhsl(1 2 3)",
                "oklch(nan 0 0)",
                "rgb(1 2 3)"
            ]
            .map(colour),
            [None; 5]
        );
    }
}
