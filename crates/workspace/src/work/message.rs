//! What a job's commit says.

/// The parts of a commit's message. Any may be empty.
#[derive(Debug, Clone)]
pub struct Message {
    opening: String,
    summary: String,
    trailers: String,
}

impl Message {
    /// `subject` is used only where the worker has not committed all of its work itself.
    pub fn new(subject: String, summary: String, trailers: String) -> Self {
        Self { opening: subject, summary, trailers }
    }

    /// With the worker's own message in place of the subject. That `text` ends in its `trailers`,
    /// which git finds only in the last paragraph.
    pub(super) fn after(&self, text: &str, trailers: &str) -> Self {
        let (text, trailers) = (text.trim_end(), trailers.trim_end());
        let (opening, trailers) =
            text.strip_suffix(trailers).map_or((text, ""), |rest| (rest, trailers));
        Self {
            opening: opening.into(),
            summary: self.summary.clone(),
            trailers: format!("{trailers}\n{}", self.trailers),
        }
    }

    pub(super) fn text(&self) -> String {
        let parts = [&self.opening, &self.summary, &self.trailers].map(|part| part.trim());
        let parts: Vec<_> = parts.into_iter().filter(|part| !part.is_empty()).collect();
        parts.join("\n\n").replace('\0', "") + "\n"
    }
}
