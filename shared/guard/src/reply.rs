//! What a tool answered.

/// A tool's answer, as its shell reports it. The guard works out what it means.
#[derive(Clone, Debug)]
pub struct Reply<'a, Kept> {
    pub(crate) text: &'a str,
    pub(crate) is_error: bool,
    pub(crate) kept: Option<(Kept, usize)>,
}

impl<'a, Kept> Reply<'a, Kept> {
    /// A result, as the text or the JSON that the model reads.
    pub fn result(text: &'a str) -> Self {
        Self { text, is_error: false, kept: None }
    }

    /// An error, with its message.
    pub fn error(text: &'a str) -> Self {
        Self { text, is_error: true, kept: None }
    }

    /// Offers the result for reuse, in whatever form the shell hands out, which takes this many bytes.
    #[must_use]
    pub fn keep(self, result: Kept, bytes: usize) -> Self {
        Self { kept: Some((result, bytes)), ..self }
    }
}
