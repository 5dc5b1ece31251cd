//! What an upload copies: the host's own bytes, or values that are encoded on their way.

/// Small enough to stay in a core's cache between being encoded and being copied.
const PIECE_BYTES: usize = 32 << 10;

/// Writes whole elements, from the one at this index on, and leaves their padding as it is.
type Encode<'a> = &'a (dyn Fn(usize, &mut [u8]) + Sync);

#[derive(Clone, Copy)]
pub(crate) enum HostBytes<'a> {
    Plain(&'a [u8]),
    Encoded { encode: Encode<'a>, stride: usize, start: usize, len: usize },
}

impl HostBytes<'_> {
    pub fn len(self) -> usize {
        match self {
            Self::Plain(bytes) => bytes.len(),
            Self::Encoded { len, .. } => len,
        }
    }

    pub fn part(self, offset: usize, len: usize) -> Self {
        match self {
            Self::Plain(bytes) => Self::Plain(&bytes[offset..][..len]),
            Self::Encoded { encode, stride, start, .. } => {
                Self::Encoded { encode, stride, start: start + offset, len }
            }
        }
    }

    /// Lends all of it, a piece at a time and in order, each piece with its offset.
    pub fn for_each_piece(self, mut visit: impl FnMut(usize, &[u8])) {
        let (encode, stride, start, end) = match self {
            Self::Plain(bytes) => return visit(0, bytes),
            Self::Encoded { len: 0, .. } => return,
            Self::Encoded { encode, stride, start, len } => (encode, stride, start, start + len),
        };
        let elements = start / stride..end.div_ceil(stride);
        let count = PIECE_BYTES.div_ceil(stride).min(elements.len());
        let mut scratch = vec![0; count * stride];
        for first in elements.clone().step_by(count) {
            let (at, piece) =
                (first * stride, &mut scratch[..count.min(elements.end - first) * stride]);
            encode(first, piece);
            let (from, to) = (at.max(start), (at + piece.len()).min(end));
            visit(from - start, &piece[from - at..to - at]);
        }
    }

    pub fn append_to(self, all: &mut Vec<u8>) {
        all.reserve(self.len());
        self.for_each_piece(|_, piece| all.extend_from_slice(piece));
    }
}
