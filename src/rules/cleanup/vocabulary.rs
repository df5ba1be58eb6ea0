//! The words that the cleanup trigger knows, folded: lower case and without apostrophes.

use crate::rules::phrases::Phrases;

/// Words that start a new clause.
pub static JOINS: Phrases = Phrases::new("and, then, but, so");

/// Politeness and filler in front of a verb.
pub static LEAD_INS: Phrases = Phrases::new(
    "please, pls, plz, kindly, just, now, also, next, first, finally, ok, okay, hey, hi, hello, ugh,
    actually, thanks, thank you, quickly, simply, safely, permanently, recursively, go, go ahead, lets, sudo,
    can you, could you, would you, will you, can u, could u, can we, could we, you can, mind,
    would you mind, do you mind, any chance you could, it would be great if you could, help me,
    i want you to, i need you to, id like you to, i would like you to, i only want you to,
    i want to, i need to, id like to, we need to, need to, time to, your job is to, your task is to",
);

pub static DELETE_VERBS: Phrases = Phrases::new(
    "delete, deleting, remove, removing, clear, clearing, clear out, clean, cleaning, clean up,
    cleaning up, clean out, cleanup, wipe, wiping, wipe out, purge, purging, prune, pruning, erase,
    nuke, empty, empty out, trash, toss, drop, unlink, discard, get rid of, getting rid of,
    blow away, throw away, throw out, free, free up, freeing up, reclaim",
);

pub static CLEANUP_COMMANDS: Phrases = Phrases::new(
    "rm, run rm, rmdir, remove-item, git clean, run git clean, cargo clean, run cargo clean,
    go clean, run go clean, make clean, run make clean, mvn clean, conda clean, apt clean,
    apt-get clean, brew cleanup, npm cache clean, yarn cache clean, pip cache purge,
    pnpm store prune, docker system prune, run docker system prune, docker image prune,
    docker volume prune, docker builder prune, docker container prune, podman system prune,
    podman image prune",
);

/// Verbs that protect something.
pub static SPARING_VERBS: Phrases =
    Phrases::new("keep, leave, leaving, skip, spare, preserve, ignore");

/// Verbs that belong in a cleanup: looking, sparing, asking and reporting.
pub static HARMLESS_VERBS: Phrases = Phrases::new(
    "find, list, show, tell, look, locate, identify, scan, search, measure, count, check with,
    print, report, present, enumerate, ask, wait, confirm, let me know, dry run, stay away, keep,
    leave, leaving, skip, spare, preserve, ignore, be careful",
);

/// Verbs of a job that is no cleanup.
pub static WORK_VERBS: Phrases = Phrases::new(
    "add, adjust, analyse, analyze, apply, archive, automate, back up, build, bump, change, commit,
    compile, compress, configure, convert, copy, create, debug, deploy, describe, design, disable,
    document, draft, edit, enable, ensure, explain, export, extend, extract, figure out why, fix,
    format, generate, get, handle, implement, import, improve, install, integrate, investigate,
    lint, make, merge, migrate, mock, modify, move, open, optimise, optimize, patch, port, prevent,
    profile, publish, pull, push, put, re-run, rebase, rebuild, recompile, recreate, redeploy,
    refactor, regenerate, reinstall, release, rename, replace, reproduce, rerun, resolve, restart,
    restore, retry, revert, review, rewrite, run, schedule, set, set up, simplify, sort out, split,
    start, stop, summarise, summarize, swap, switch, teach, test, translate, try, turn, update,
    upgrade, upload, use, wire, write",
);

pub static NEGATIONS: Phrases =
    Phrases::new("dont, do not, never, no need to, not, without, rather than, instead of");

/// After "don't delete", these forbid the whole job and not a part of it.
pub static NOTHING: Phrases = Phrases::new(
    "anything, do, run, actually, it, them, that, this, any, of, files, yet, for now, though, please",
);

/// A clause that makes the next one describe behaviour, or wait.
pub static CONDITIONS: Phrases = Phrases::new(
    "if, when, whenever, unless, after, before, once, on, upon, every, each, in, at, during, for,
    while, e.g, i.e, such as, like",
);

pub static QUESTIONS: Phrases = Phrases::new(
    "what, whats, why, how, where, who, which, is it, is there, are, does, did, do i, do we, do you,
    should, shall, can i, could i, would it, will it, any idea",
);

/// Marks of a text that describes software, quotes someone, or takes the order back.
pub static DOUBTS: Phrases = Phrases::new(
    "should, feature, requirements, acceptance, expected, bug, error, exception, traceback, fails,
    failing, crashes, broken, says, said, wrote, suggested, suggests, told me, todo, never mind,
    nevermind, scratch that, kidding, script, function, endpoint, button, yes, yeah, yep, no",
);

/// In an order to delete, these make it a feature or a plan for later.
pub static NOT_NOW: Phrases = Phrases::new(
    "when, whenever, if, automatically, periodically, nightly at, daily, weekly, hourly, every day,
    every night, every week, every hour, every time, each time, on exit, on startup, on shutdown,
    on logout, on login, on failure, on error, on every, on each, after each, after every,
    before each, before every, after the, before the, afterwards, later, tomorrow, vs",
);

pub static DETERMINERS: Phrases =
    Phrases::new("the, a, an, my, our, all, it, them, this, these, those, some");

/// Words that can stand before a determiner without being a verb.
pub static SUBJECTS: Phrases = Phrases::new(
    "all, both, half, only, except, including, especially, plus, not, also, even, or, of, to, with,
    from, under, inside, since, because, as, its, thats, theres, theyre, heres, is, got, about, hence",
);

/// Words that make a run of words a statement.
pub static PREDICATES: Phrases = Phrases::new(
    "is, isnt, are, arent, was, were, does, doesnt, didnt, wont, cant, has, should, fails, failed,
    looks, seems, takes, throws, crashes, hangs, happens, works, returns, gives, removes, deletes,
    removed, deleted, keeps, leaves",
);

/// What follows these is protected.
pub static SPARING: Phrases =
    Phrases::new("except, excluding, apart from, other than, besides, without, keeping, leaving");

/// What follows these describes the object, and is no longer its name.
pub static OBJECT_ENDS: Phrases = Phrases::new(
    "in, on, at, from, under, inside, within, across, for, to, into, with, by, that, which, whose,
    older, newer, larger, bigger, over, named, called, matching, ending, tagged, labelled, left,
    created, generated by, lying, sitting, i, ive, we, you, nobody, once, after, before, when, if,
    because, since, as, its, theyre, not, taking, eating",
);

pub static FILLERS: Phrases = Phrases::new(
    "please, pls, plz, thanks, thx, too, now, up, out, here, there, again, first, also, asap,
    completely, entirely, recursively, permanently, everywhere, for me, the, all, of",
);

pub static PRONOUNS: Phrases = Phrases::new("it, them, those, these, ones, rest, any");

/// These are files if their place is a folder.
pub static CONTENTS: Phrases =
    Phrases::new("everything, anything, whatever, whats, contents, stuff");

pub static FOLDER_NOUNS: Phrases = Phrases::new("folder, folders, directory, directories, dir");

pub static FILE_NOUNS: Phrases = Phrases::new(
    "file, files, folder, folders, subfolders, directory, directories, subdirectories, dir, dirs,
    cache, caches, logs, logfiles, artifacts, artefacts, junk, leftovers, backups, dumps, tarballs,
    zips, installers, downloads, screenshots, thumbnails, virtualenvs, venvs, checkpoints, binaries,
    tempfiles, diskspace, disk, trash, workspaces",
);

/// These are files only beside one of [`CONTAINER_WORDS`].
pub static IMAGE_NOUNS: Phrases = Phrases::new(
    "images, volumes, containers, layers, output, outputs, snapshots, reports, photos, videos, exports, weights",
);

pub static CONTAINER_WORDS: Phrases = Phrases::new(
    "docker, podman, dangling, untagged, stopped, exited, emulator, vm, build, compiled, coverage",
);

pub static DISK_WORDS: Phrases = Phrases::new(
    "disk, drive, ssd, partition, laptop, machine, server, workspace, docker, gb, gigs, inodes",
);

/// Words that mark files as disposable.
pub static JUNK_WORDS: Phrases = Phrases::new(
    "old, older, stale, temp, tmp, temporary, junk, leftover, leftovers, orphaned, unused, dangling,
    cache, caches, cached, logs, log, build, output, artifacts, artefacts, backups, dumps, downloads,
    ~/downloads, diskspace, space, trash, untracked",
);

/// Places and times that files can be in or from.
pub static LOCATIONS: Phrases = Phrases::new(
    "here, there, repo, repository, monorepo, project, projects, tree, root, home, desktop, box,
    computer, mac, host, runner, system, day, days, yesterday, week, weeks, month, months, year,
    run, runs, last",
);

/// What a cleanup can be for.
pub static PURPOSES: Phrases = Phrases::new("free, save, reclaim, recover, make room, make space");

pub static JUNK_NAMES: Phrases = Phrases::new(
    "node_modules, __pycache__, .ds_store, deriveddata, dist, .cache, .next, .nuxt, .turbo, .venv,
    venv, .tox, .gradle, .terraform, .pytest_cache, .mypy_cache, .ruff_cache, .parcel-cache, thumbs.db",
);

pub static JUNK_EXTENSIONS: Phrases = Phrases::new(
    "log, tmp, bak, old, orig, rej, swp, pyc, o, zip, gz, tgz, tar, iso, dmg, hprof, dump, part",
);

pub static SOURCE_EXTENSIONS: Phrases = Phrases::new(
    "c, cc, cpp, cs, css, go, h, hpp, html, ini, java, js, json, jsx, kt, lua, md, mjs, php, py, rb,
    rs, scss, sh, sql, svelte, swift, tf, toml, ts, tsx, vue, xml, yaml, yml",
);

pub static SOURCE_NAMES: Phrases = Phrases::new(
    "makefile, dockerfile, readme, .gitignore, .dockerignore, gitignore, changelog, console.log, logger.log, math.log",
);

/// Words that place a deletion inside a program, a document or a database.
pub static SOFTWARE_WORDS: Phrases = Phrases::new(
    "function, functions, method, methods, class, handler, component, controller, constructor, hook,
    endpoint, route, middleware, variable, parameter, argument, import, imports, statement,
    statements, line, lines, code, codebase, comment, comments, loop, callback, script, workflow,
    pipeline, config, test, tests, teardown, table, column, row, rows, record, records, database,
    query, schema, button, page, form, menu, sidebar, ui, modal, field, response, request, payload,
    array, list of, struct, module, service, feature, logic, bug, commit, pr, history, index,
    tracking, debug logs, console logs, print, this file, these files, redis, cdn, api, git, version control, compiles, builds",
);
