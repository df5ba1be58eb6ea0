//! What shell commands do, by their words. A phrase is a program, then its subcommand or flags.

use super::ToolCallTraits;
use super::shell::{self, ShellCommand};
use super::table::PhraseTable;

/// `bash -c "sh -c …"` is followed this far.
const MAX_DEPTH: usize = 3;

/// A launcher names its program within this many words.
const MAX_LAUNCHER_LEN: usize = 12;

/// These run the command that follows their own words and options.
static WRAPPERS: PhraseTable = PhraseTable::of_phrases(
    "sudo,env,time,timeout,nice,nohup,exec,xargs,npx,bunx,uvx,uv run,poetry run,pipenv run,\
    bundle exec,pnpm exec,python -m,if,then,else,elif,do,while,until,!,{",
);

static VERIFYING: PhraseTable = PhraseTable::of_phrases(
    "npm t,pytest,unittest,tox,nox,mypy,pyright,ruff,flake8,pylint,py_compile,jest,vitest,mocha,tsc,eslint,biome,\
    oxlint,playwright test,node --test,deno test,deno check,rspec,rubocop,rake test,rails test,phpunit,phpstan,shellcheck,\
    cargo test,cargo nextest,cargo check,cargo build,cargo clippy,go test,go build,go vet,golangci-lint,ctest,cmake --build,ninja,\
    gcc,g++,clang,rustc,javac,dotnet test,dotnet build,swift test,swift build,xcodebuild,mix test,bazel test,bazel build,\
    flutter test,dart test,terraform validate,docker build,pre-commit run,vite build,next build,pdflatex,latexmk",
);

/// These verify when a task of theirs has such a name.
static RUNNERS: PhraseTable = PhraseTable::of_phrases(
    "npm,pnpm,yarn,bun,make,just,task,mise,turbo,nx,mvn,mvnw,gradle,gradlew,sbt,composer,manage.py",
);

/// These run a program that is named somewhere among their words.
static LAUNCHERS: PhraseTable =
    PhraseTable::of_phrases("python,uv,poetry,pdm,hatch,docker,podman,yarn,pnpm,bun,coverage");

/// Wrappers' and tools' options whose value is the next word.
const VALUED_OPTIONS: [&str; 7] = ["-u", "--user", "-C", "-c", "--extra", "--with", "--project"];
const CHECKS: [&str; 9] =
    ["validate", "test", "lint", "check", "build", "verify", "compile", "package", "tsc"];

static DESTRUCTIVE: PhraseTable = PhraseTable::of_phrases(
    "rm,rmdir,unlink,shred,rimraf,truncate,mkfs,find -delete,git clean,git rm,git reset --hard,\
    git checkout --,git branch -D,git stash drop,git stash clear,git push --force,git push -f,git restore,docker prune,docker rm,docker rmi,\
    podman prune,podman rm,podman rmi,cargo clean,go clean,make clean,npm cache clean,pip cache purge,kubectl delete,\
    terraform destroy,rsync --delete,dropdb",
);

static PUSHING: PhraseTable = PhraseTable::of_phrases("git push,docker push,podman push");
static EDITING: PhraseTable = PhraseTable::of_phrases(
    "apply_patch,patch,git apply,sed -i,sed --in-place,perl -i,awk -i,sort -o",
);

/// These edit a file when their output goes to one.
static PRINTING: PhraseTable = PhraseTable::of_phrases("cat,echo,printf");

static READ_ONLY: PhraseTable = PhraseTable::of_phrases(
    "ls,cat,head,tail,less,wc,grep,egrep,rg,ag,find,fd,tree,stat,file,du,df,pwd,cd,echo,printf,which,type,whoami,\
    date,uname,ps,sort,uniq,cut,tr,nl,diff,cmp,jq,sed,awk,od,xxd,basename,dirname,realpath,true,false,test,[,sleep,exit,for,done,fi,},\
    git status,git log,git diff,git show,git blame,git grep,git ls-files,git rev-parse,docker ps,docker logs",
);

/// These check nothing, and write no code.
static CHORES: PhraseTable = PhraseTable::of_phrases(
    "mkdir,export,set,open,kill,pkill,lsof,git add,git branch,git fetch,git tag,git remote,git switch,git checkout -b,\
    git merge-base,git rev-list,git ls-tree,git check-ignore,git stash list",
);

/// These write no code, but may run a hook or show what a check has found.
static MAY_SHOW_CHECKS: PhraseTable = PhraseTable::of_phrases("git commit,git push,gh,glab,curl");

/// These change what is kept elsewhere, which an answer may claim in the same words.
static POSTING: PhraseTable = PhraseTable::of_phrases(
    "git remote add,git remote set-url,gh pr edit,gh pr comment,gh issue create,gh issue edit,gh issue comment,gh api -X,gh api -f,curl -X,curl -d,curl -o,curl -O",
);

/// These only reformat code.
static FORMATTING: PhraseTable =
    PhraseTable::of_phrases("gofmt,go fmt,cargo fmt,rustfmt,prettier,black,ruff format");
const WRITING_FLAGS: [&str; 6] = ["--fix", "-u", "-update", "--update", "--bless", "--write"];
const FORMATS: [&str; 2] = ["fmt", "format"];

/// These check nothing.
static MOVING: PhraseTable = PhraseTable::of_phrases("cp,mv,touch,chmod,ln,tee");

/// Adds the effects of a line of shell to `traits`. `depth` counts the commands that it is nested in.
pub fn read(line: &str, traits: &mut ToolCallTraits, depth: usize) {
    let mut commands = 0;
    shell::for_each_command(line, |ShellCommand { words, writes_file }| {
        let Some(words) = words else {
            traits.may_write = true;
            traits.may_check = true;
            return;
        };
        commands += usize::from(!words.is_empty());
        let words: Vec<&str> = words.iter().map(String::as_str).collect();

        // A command inside quotes is not followed, but `cat` only gives a commit its message.
        let hides_command = words.iter().any(|it| it.contains("$(") && !it.starts_with("$(cat "));
        traits.may_write |= writes_file || hides_command;
        traits.may_check |= hides_command;
        traits.edits |= writes_file && matches_any(&PRINTING, unwrapped(&words));
        read_words(&words, traits, depth);
    });
    traits.is_compound |= commands > 1;
}

fn read_words(words: &[&str], traits: &mut ToolCallTraits, depth: usize) {
    let words = unwrapped(words);
    let Some(program) = words.first().map(|path| name_of(path)) else { return };

    let after = |is_lead: fn(&str) -> bool| {
        words
            .iter()
            .position(|it| is_lead(it))
            .map(|at| &words[at + 1..])
            .filter(|_| depth < MAX_DEPTH)
    };
    if matches!(program, "sh" | "bash" | "zsh")
        && let Some([script, ..]) =
            after(|word| word.starts_with('-') && !word.starts_with("--") && word.contains('c'))
    {
        return read(script, traits, depth + 1);
    }
    if program == "find"
        && let Some(command) = after(|word| matches!(word, "-exec" | "-execdir"))
    {
        read_words(command, traits, depth + 1);
    }

    let is_dry_run = words
        .iter()
        .any(|word| *word == "--dry-run" || (program == "git" && is_flag_with(word, 'n')));
    let destroys = matches_any(&DESTRUCTIVE, words) && !is_dry_run;
    let edits = matches_any(&EDITING, words);
    let is_known_check = matches_any(&VERIFYING, words) || launches_a_check(words);
    let verifies = is_known_check || words == ["make"] || runs_task(&CHECKS, words);
    let formats = matches_any(&FORMATTING, words) || runs_task(&FORMATS, words);
    let is_chore = matches_any(&CHORES, words);
    let is_idle = is_chore || matches_any(&READ_ONLY, words);
    let may_show_checks = matches_any(&MAY_SHOW_CHECKS, words);
    // A linter fixes code, snapshots are updated, and a script or a bare `make` may do anything.
    let also_writes = words == ["make"]
        || words.iter().any(|word| WRITING_FLAGS.contains(word))
        || !(is_known_check || matches_any(&RUNNERS, words));

    traits.verifies |= verifies;
    traits.destroys |= destroys;
    traits.pushes |= matches_any(&PUSHING, words) && !is_dry_run;
    traits.edits |= edits;
    traits.does_chore |= is_chore || formats || may_show_checks;
    traits.may_check |= verifies || !(is_idle || destroys || edits || matches_any(&MOVING, words));
    traits.may_write |= edits
        || destroys
        || matches_any(&POSTING, words)
        || !(is_idle || formats || (verifies && !also_writes) || may_show_checks);
}

/// Whether a program is a check, whatever its arguments are.
pub fn is_check_program(name: &str) -> bool {
    VERIFYING.has(name)
}

/// The effects of a line of shell.
pub fn traits_of(line: &str) -> ToolCallTraits {
    let mut traits = ToolCallTraits::default();
    read(line, &mut traits, 0);
    traits
}

/// A command's words, without the variables and wrappers in front.
fn unwrapped<'s, 'w>(mut words: &'s [&'w str]) -> &'s [&'w str] {
    let mut is_wrapped = false;
    while let [first, rest @ ..] = words {
        let is_option =
            is_wrapped && first.starts_with(|c: char| c == '-' || c == '{' || c.is_ascii_digit());
        let leads = |phrase: &&str| {
            phrase
                .split(' ')
                .enumerate()
                .all(|(at, word)| words.get(at).is_some_and(|it| name_of(it) == word))
        };

        words = match WRAPPERS.beginning_with(name_of(first)).iter().copied().find(leads) {
            Some(wrapper) => &words[wrapper.split(' ').count()..],
            None if is_option && VALUED_OPTIONS.contains(first) => {
                rest.get(1..).unwrap_or_default()
            }
            None if is_option || first.contains('=') => rest,
            None => break,
        };
        is_wrapped = true;
    }
    words
}

/// Whether a command runs a task, or a script, whose name contains one of `names`.
fn runs_task(names: &[&str], words: &[&str]) -> bool {
    let is_named = |word: &&str| {
        !word.starts_with('-') && names.iter().any(|name| name_of(word).contains(name))
    };
    match words {
        [_, "install" | "add" | "i" | "remove", ..] | [] => false,
        [_, tasks @ ..] if matches_any(&RUNNERS, words) => tasks.iter().any(is_named),
        [program, arguments @ ..]
            if matches!(name_of(program), "python" | "node" | "sh" | "bash" | "ruby") =>
        {
            arguments.iter().take(2).any(is_named)
        }
        [program, ..] => program.contains('/') && is_named(program),
    }
}

fn launches_a_check(words: &[&str]) -> bool {
    let installs = words.iter().any(|word| matches!(*word, "install" | "add" | "remove"));
    matches_any(&LAUNCHERS, words)
        && !installs
        && (1..words.len().min(MAX_LAUNCHER_LEN)).any(|at| matches_any(&VERIFYING, &words[at..]))
}

/// Whether a command matches one of the phrases: its program, subcommands and flags.
fn matches_any(phrases: &PhraseTable, words: &[&str]) -> bool {
    let Some((program, arguments)) = words.split_first() else { return false };
    let program = name_of(program);
    phrases.beginning_with(program).iter().any(|phrase| {
        let mut wanted = phrase.split_ascii_whitespace().skip(1);
        // These may name a kind of thing first, as in `docker system prune`.
        let skippable = usize::from(matches!(program, "docker" | "podman"));
        let len = wanted.clone().filter(|word| !word.starts_with('-')).count();
        let mut subcommands = subcommands(arguments).take(len + skippable);

        wanted.all(|wanted| {
            if wanted.starts_with('-') {
                arguments.iter().any(|word| is_flag(word, wanted))
            } else {
                subcommands.any(|word| word == wanted)
            }
        })
    })
}

/// The words that are neither options nor their values.
fn subcommands<'w>(arguments: &[&'w str]) -> impl Iterator<Item = &'w str> {
    let before = std::iter::once(&"").chain(arguments);
    let plain = arguments
        .iter()
        .zip(before)
        .filter(|(word, before)| !word.starts_with(['-', '+']) && !VALUED_OPTIONS.contains(before));
    plain.map(|(word, _)| *word)
}

/// A short flag may stand among others, as in `-Ei`, and a long one go on, as in `--force-with-lease`.
fn is_flag(word: &str, flag: &str) -> bool {
    match flag.as_bytes() {
        b"--" => word == flag,
        [b'-', letter] => is_flag_with(word, char::from(*letter)),
        _ => word.starts_with(flag),
    }
}

fn is_flag_with(word: &str, letter: char) -> bool {
    word.strip_prefix('-')
        .is_some_and(|letters| !letters.starts_with('-') && letters.contains(letter))
}

/// A program's name, without its folder or Python's version.
fn name_of(path: &str) -> &str {
    let name = &path[path.bytes().rposition(|byte| byte == b'/').map_or(0, |at| at + 1)..];
    if name.starts_with("python3") { "python" } else { name }
}

#[cfg(test)]
mod tests;
