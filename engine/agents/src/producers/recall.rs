//! What a coding agent is asked: the whole prompt, or only what its session has missed.

use futures::FutureExt;
use serde::Deserialize;
use serde_json::json;
use substrate_bus::{Failure, Job};

use crate::media::{Media, kinds_named_in};
use crate::models::{CacheLifetime, NO_ACCESS, NO_MODEL};
use crate::session::{Key, Session};

pub(crate) const NO_SERVER: &str = "no_mcp_server";
/// The event for a session that could not be resumed, after which the whole prompt is sent.
pub(crate) const AFRESH: &str = "afresh";

#[derive(Deserialize)]
struct Input {
    prompt: String,
    session: Option<Key>,
    #[serde(default)]
    missed: String,
    #[serde(default)]
    cache: CacheLifetime,
    #[serde(default)]
    media: Vec<Media>,
    /// The entries whose files the session has missed.
    #[serde(default)]
    missed_media: Vec<u64>,
}

pub(super) struct Recall {
    pub whole: String,
    missed: String,
    media: Vec<Media>,
    missed_media: Vec<u64>,
    pub cache: CacheLifetime,
    /// The program has found the session, or begun one.
    is_open: bool,
    /// None where nothing is to be kept.
    pub session: Option<Session>,
}

impl Recall {
    pub fn of(job: &Job) -> Result<Self, Failure> {
        let Input { prompt, session, missed, cache, media, missed_media } = job.prompted_input()?;
        let session = session.and_then(|key| Session::of_run(&key, job.run_id()));
        Ok(Self { whole: prompt, missed, media, missed_media, cache, is_open: false, session })
    }

    /// The program's name for the session to resume.
    pub fn resumes(&self) -> Option<&str> {
        self.session.as_ref()?.id().filter(|_| !self.missed.is_empty())
    }

    pub fn prompt(&self) -> &str {
        if self.resumes().is_some() { &self.missed } else { &self.whole }
    }

    /// The images and PDFs that go with the prompt.
    pub fn media(&self) -> Vec<&Media> {
        let is_due =
            |it: &&Media| self.resumes().is_none() || self.missed_media.contains(&it.entry);
        self.media.iter().filter(is_due).collect()
    }

    /// Drops the kinds of file that the agent's server has refused. False if `failure` names none.
    async fn leave_out_refused(&mut self, job: &Job, failure: &Failure) -> Result<bool, Failure> {
        let has_begun = self.session.as_ref().is_some_and(Session::has_begun);
        let kinds = kinds_named_in(&failure.message, &self.media()).filter(|_| !has_begun);
        let Some(kinds) = kinds else { return Ok(false) };
        let is_refused = |media: &mut Media| kinds.contains(&media.about.media_type);
        for media in self.media.extract_if(.., is_refused).collect::<Vec<_>>() {
            self.whole += &media.left_out_note();
            media.report_unseen(job, &failure.message).await?;
        }
        Ok(true)
    }

    pub fn note(&mut self, news: impl FnOnce(&mut Session)) {
        self.session.as_mut().map(news);
    }

    /// The program says which session it is in.
    pub fn name(&mut self, id: &str) -> Result<(), Failure> {
        if self.resumes().is_some_and(|resumed| resumed != id) {
            return Err(Failure::new("session_lost", "It began another session."));
        }
        self.is_open = true;
        self.note(|session| session.named(id));
        Ok(())
    }

    /// Gives the session up if it may have caused `failure`, and says whether to ask again.
    /// Programs word a lost, damaged or overfull session in too many ways to list.
    pub async fn start_afresh(&mut self, job: &Job, failure: &Failure) -> Result<bool, Failure> {
        let has_other_cause = match &*failure.code {
            NO_SERVER | "no_sandbox" => true,
            // These are guessed from its words, which for a lost session may name any path.
            NO_ACCESS | NO_MODEL => self.is_open,
            _ => false,
        };
        let is_suspect = self.resumes().is_some()
            && self.session.as_ref().is_some_and(|session| !session.has_begun())
            && !has_other_cause
            && job.cancelled().now_or_never().is_none();
        // A session that holds a refused file would send it again with each prompt.
        let is_suspect = self.leave_out_refused(job, failure).await? || is_suspect;
        if is_suspect {
            self.missed.clear();
            self.note(Session::start_afresh);
            job.emit(AFRESH, json!({"reason": failure.message})).await?;
        }
        Ok(is_suspect)
    }
}
