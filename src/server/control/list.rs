//! `list`, which is written a few harnesses to a turn.

use crate::limits::{FRAME_BYTES, JSON_VALUES};
use crate::protocol::frame::{self, Kind};
use crate::protocol::request::List;
use crate::protocol::{Info, Reply, payload};
use crate::server::clients::{Caller, Listing};
use crate::server::parts::Server;
use crate::terminal::Budget;

/// What a client takes in one frame, less the rest of the response.
const LIST_BYTES: usize = FRAME_BYTES - 64 * 1024;
const LIST_VALUES: usize = JSON_VALUES - 100;
/// Most of it is asking the system what is in the foreground.
const INFO_WORK: usize = 30_000;
const BYTE_WORK: usize = 10;

pub fn begin(server: &Server, caller: &Caller, request: &List) -> Listing {
    Listing {
        caller: caller.clone(),
        brief: request.brief,
        rest: server.harnesses.ids(|_| true).into_iter(),
        shares: None,
        pieces: Vec::new(),
        bytes: 0,
        values: 0,
    }
}

/// Gives the listing back, unless it has been sent.
pub fn advance(server: &mut Server, mut listing: Listing, budget: &mut Budget) -> Option<Listing> {
    while !budget.is_spent() {
        let Some(id) = listing.rest.next() else {
            send(server, listing);
            return None;
        };
        let Some(harness) = server.harnesses.get(id) else { continue };
        let mut info = harness.info(&server.services);
        let mut json = encode(&info, &listing);
        budget.spend(INFO_WORK + json.len() * BYTE_WORK);
        for words in [8, 1] {
            if listing.shares.is_some_and(|shares| !fits(&json, shares)) {
                info = abridge(info, words);
                json = encode(&info, &listing);
            }
        }
        listing.bytes += json.len();
        listing.values += frame::values_in(&json);
        listing.pieces.push(json.into());
        if listing.shares.is_none() && (listing.bytes > LIST_BYTES || listing.values > LIST_VALUES)
        {
            listing = begin(server, &listing.caller, &List { brief: listing.brief });
            listing.shares = Some(listing.rest.len());
        }
    }
    Some(listing)
}

/// With the comma before it.
fn encode(info: &Info, listing: &Listing) -> Vec<u8> {
    let mut json =
        if listing.brief { frame::to_json(&info.as_row()) } else { frame::to_json(info) };
    if !listing.pieces.is_empty() {
        json.insert(0, b',');
    }
    json
}

fn fits(json: &[u8], shares: usize) -> bool {
    json.len() <= LIST_BYTES / shares && frame::values_in(json) <= LIST_VALUES / shares
}

/// Huge commands must not hide every harness. `describe` still has them whole.
fn abridge(mut info: Info, words: usize) -> Info {
    info.command.truncate(words);
    for word in &mut info.command {
        word.0.truncate(40);
    }
    info.activity.message = None;
    Info { description: None, title: None, cwd: None, ..info }
}

fn send(server: &mut Server, Listing { caller, mut pieces, .. }: Listing) {
    let empty = Reply::Listed(Vec::new());
    let [before, after] = payload::response_around(&caller.id, &caller.op, &empty, "data");
    pieces.insert(0, before.into());
    pieces.push(after.into());
    let services = &mut server.services;
    services.clients.send_pieces(caller.connection, Kind::Response, pieces, &mut services.reactor);
}
