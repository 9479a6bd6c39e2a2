//! The strings of one image, as they come and once they are whole.

use std::rc::Rc;

use base64::prelude::{BASE64_STANDARD, Engine};

use super::format::Format;
use super::iterm;
use super::kitty::{self, Keys};
use super::sixel::Outline;

/// What is decoded of a file to find its size. A JPEG may start with a large preview.
const HEADER_BYTES: usize = 192 * 1024;
/// What a string is counted as besides its bytes, so that there cannot be too many.
const STRING_BYTES: usize = 256;

/// A string whose end is still to come.
pub struct Incoming {
    pub format: Format,
    pub bytes: Vec<u8>,
    /// There was no room, so only its start is kept.
    pub is_cut: bool,
    outline: Outline,
}

impl Incoming {
    /// `None` if this does not start an image.
    pub fn new(start: &[u8]) -> Option<Self> {
        let format = Format::of(start)?;
        let mut new =
            Self { format, bytes: Vec::new(), is_cut: false, outline: Outline::default() };
        new.add(start);
        Some(new)
    }

    pub fn add(&mut self, bytes: &[u8]) {
        if self.format == Format::Sixel {
            self.outline.read(bytes);
        }
        if !self.is_cut {
            self.bytes.extend_from_slice(bytes);
        }
    }

    pub fn cut(&mut self) {
        self.is_cut = true;
        self.bytes.truncate(HEADER_BYTES);
        self.bytes.shrink_to_fit();
    }
}

pub struct Picture {
    pub format: Format,
    /// Each with its terminator. For kitty, the frames of an animation follow the image's own.
    pub strings: Vec<Rc<Vec<u8>>>,
    /// It cannot be sent again, and only its start is kept, for its size.
    pub is_cut: bool,
    pub outline: Outline,
    pub bytes: usize,
}

impl Picture {
    pub fn new(Incoming { format, mut bytes, is_cut, outline }: Incoming) -> Self {
        bytes.shrink_to_fit();
        let counted = bytes.len() + outline.bytes() + STRING_BYTES;
        Self { format, strings: vec![Rc::new(bytes)], is_cut, outline, bytes: counted }
    }

    pub fn first(&self) -> &[u8] {
        &self.strings[0]
    }

    pub fn append(&mut self, mut more: Self) {
        if !self.is_cut {
            self.strings.append(&mut more.strings);
            self.bytes += more.bytes;
        }
        if more.is_cut {
            self.cut();
        }
    }

    pub fn cut(&mut self) {
        self.is_cut = true;
        self.bytes = 0;
        self.strings.retain_mut(|string| {
            let room = HEADER_BYTES.saturating_sub(self.bytes);
            if string.len() > room {
                *string = Rc::new(string[..room].to_vec());
            }
            self.bytes += if room > 0 { string.len() + STRING_BYTES } else { 0 };
            room > 0
        });
    }

    /// Its width and height in pixels, if its strings tell.
    pub fn size(&self) -> Option<(usize, usize)> {
        let (width, height) = match self.format {
            Format::Sixel => self.outline.size,
            Format::Iterm => self.size_of_file(iterm::payload, HEADER_BYTES)?,
            Format::Kitty => match Keys::of(self.first()) {
                keys if keys.count(b's') > 0 => (keys.count(b's'), keys.count(b'v')),
                // It is a PNG, which starts with its size.
                _ => self.size_of_file(kitty::payload, 64)?,
            },
        };
        (width > 0 && height > 0).then_some((width.min(0xffff), height.min(0xffff)))
    }

    pub fn work_of_size(&self) -> usize {
        if self.format == Format::Iterm { 4 * self.bytes.min(HEADER_BYTES) } else { 0 }
    }

    fn size_of_file(&self, payload: fn(&[u8]) -> &[u8], most: usize) -> Option<(usize, usize)> {
        let is_digit = |byte: &u8| byte.is_ascii_alphanumeric() || matches!(byte, b'+' | b'/');
        let all = self.strings.iter().flat_map(|string| payload(string)).copied();
        let mut text: Vec<u8> =
            all.take(most).take_while(|&it| it != b'=').filter(is_digit).collect();
        text.resize(text.len().next_multiple_of(4), b'A');
        let size = imagesize::blob_size(&BASE64_STANDARD.decode(text).ok()?).ok()?;
        Some((size.width, size.height))
    }
}
