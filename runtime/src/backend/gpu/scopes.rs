//! wgpu's errors, as values. A browser reports them only after the calls have returned.

use std::sync::Arc;

use wgpu::ErrorScopeGuard;

use super::Gpu;
use super::queue::timeline::Timeline;
use crate::error::catch_panic;
use crate::platform::{self, IN_BROWSER};

/// wgpu's report of an error, which has a line for each cause, as one line.
pub(super) fn one_line(error: &wgpu::Error) -> String {
    error.to_string().split_whitespace().collect::<Vec<_>>().join(" ")
}

/// Takes every error of this thread's calls, until it is closed.
struct Scopes([ErrorScopeGuard; 3]);

impl Scopes {
    fn open(device: &wgpu::Device) -> Self {
        use wgpu::ErrorFilter::*;
        Self([Validation, Internal, OutOfMemory].map(|kind| device.push_error_scope(kind)))
    }

    /// The first error.
    fn close(self) -> impl Future<Output = Option<wgpu::Error>> {
        let [outer, middle, inner] = self.0;
        let (inner, middle, outer) = (inner.pop(), middle.pop(), outer.pop());
        async { inner.await.or(middle.await).or(outer.await) }
    }

    /// The open batch is unfinished until `hear` has been told.
    fn close_later(self, timeline: &Arc<Timeline>, hear: Box<dyn FnOnce(Option<wgpu::Error>)>) {
        let (error, question) = (self.close(), timeline.ask());
        platform::spawn_task(async move {
            hear(error.await);
            drop(question);
        });
    }
}

/// Runs wgpu calls, and gives their first error in place of wgpu's panic. A shader's compiler may
/// panic all the same, and so may an application's callback, which wgpu runs in any call.
///
/// In a browser an error fails the device instead, since what the calls made is in use by then.
pub(super) fn catching<T>(
    device: &wgpu::Device,
    timeline: &Arc<Timeline>,
    calls: impl FnOnce() -> T,
) -> Result<T, wgpu::Error> {
    let scopes = Scopes::open(device);
    let value = catch_panic(calls).map_err(|message| {
        let description = format!("a panic inside wgpu: {message}");
        wgpu::Error::Internal { source: message.into(), description }
    });
    if !IN_BROWSER {
        return platform::block_on(scopes.close()).map_or(value, Err);
    }
    let failing = Arc::clone(timeline);
    scopes.close_later(
        timeline,
        Box::new(move |error| drop(error.map(|error| failing.fail(one_line(&error))))),
    );
    value
}

impl Gpu {
    pub(super) fn catching<T>(&self, calls: impl FnOnce() -> T) -> Result<T, wgpu::Error> {
        catching(&self.device, &self.timeline, calls)
    }

    /// As `catching`, for calls whose failure harms nothing else. In a browser, `hear` gets it.
    pub(super) fn trying<T>(
        &self,
        calls: impl FnOnce() -> T,
        hear: impl FnOnce(Option<wgpu::Error>) + 'static,
    ) -> Result<T, wgpu::Error> {
        if !IN_BROWSER {
            return self.catching(calls);
        }
        let (scopes, value) = (Scopes::open(&self.device), calls());
        scopes.close_later(&self.timeline, Box::new(hear));
        Ok(value)
    }
}
