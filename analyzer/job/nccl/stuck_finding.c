#include "analyzer/job/nccl/stuck_finding.h"

#include "analyzer/job/nccl/stuck.h"
#include "analyzer/job/nccl/stuck_finding.sql.h"
#include "analyzer/text/text.h"
#include "analyzer/text/words.h"

#include <inttypes.h>
#include <math.h>
#include <string.h>

enum { MOST_NAMED_RANKS = 8, MOST_SENTENCES = 8 };

/* Ranks of which the same is said. */
struct rank_list {
    char *numbers;
    size_t count;
    bool has_ranks;
};

struct account {
    struct map sentences; /* What follows the subject -> struct rank_list */
    struct rank_list absent;
    char *function, *location; /* Of the first rank that made the call. */
    char *absent_place;
    const struct job_member *subject;
    bool is_live;
};

static void list_add(struct rank_list *list, const struct job_member *member) {
    const struct session_identity *identity = &member->identity;
    const char *comma = list->count ? ", " : "";
    list->has_ranks = identity_has_rank(identity);
    if (list->count++ >= MOST_NAMED_RANKS)
        return;
    if (list->has_ranks)
        words_append(&list->numbers, "%s%" PRId64, comma, identity->rank);
    else
        words_append(&list->numbers, "%s%s", comma, identity->id);
}

static void append_list(char **text, const struct rank_list *list, bool is_capital) {
    static const char *const NOUNS[2][2] = {{"session", "Session"}, {"rank", "Rank"}};
    words_append(text, "%s%s %s", NOUNS[list->has_ranks][is_capital], list->count > 1 ? "s" : "",
                 list->numbers);
    if (list->count > MOST_NAMED_RANKS)
        words_append(text, " and %zu more", list->count - MOST_NAMED_RANKS);
}

static void append_call(char **text, const struct numbered_call *call, bool is_exact) {
    words_append(text, "%s", call->function);
    if (call->bytes != UNKNOWN)
        words_append(text, " of %s",
                     is_exact ? words_counted((double)call->bytes, "byte").text
                              : words_bytes((double)call->bytes).text);
    if (call->location)
        words_append(text, " at %s", call->location);
}

static const struct numbered_call *find_call(const struct rank_calls *calls,
                                             const struct stuck_call *stuck) {
    ARRAY_EACH (call, calls->calls) {
        struct series_name series;
        if (call->function && call->sequence == stuck->sequence && stuck_series_of(call, &series) &&
            texts_equal(series.communicator, stuck->series.communicator) &&
            series.sender == stuck->series.sender && series.receiver == stuck->series.receiver)
            return call;
    }
    return NULL;
}

static char *word_absence(const struct rank_calls *calls, const struct job_member *member) {
    const struct numbered_call *last =
        calls->calls.count ? &calls->calls.items[calls->calls.count - 1] : NULL;
    const char *place = calls->state.last_place;
    char *text = memory_format("never made it");
    if (last && last->function) {
        words_append(&text, ": the last call of NCCL there was ");
        append_call(&text, last, false);
        words_append(&text, "%s", last->is_pending ? ", which has not finished" : "");
    }
    if (place && !(last && texts_equal(place, last->location)))
        words_append(&text, ", and its last CUDA call was at %s", place);
    if (member->identity.is_clean)
        words_append(&text, "; then it exited");
    return text;
}

static char *word_party(struct account *account, const struct stuck_call *stuck,
                        struct stuck_party party, const struct rank_calls *calls) {
    const struct numbered_call *call = find_call(calls, stuck);
    const struct rank_state *state = &calls->state;
    bool is_behind = party.is_absent && stuck->cause == STUCK_DEVICE_BEHIND;
    if (party.is_absent && stuck->cause != STUCK_MISMATCH) {
        if (!account->absent.count) {
            account->subject = party.member;
            account->absent_place =
                memory_copy_text(is_behind ? state->blocker_place : state->last_place);
        }
        list_add(&account->absent, party.member);
    }
    if (party.is_absent && !is_behind)
        return word_absence(calls, party.member);
    char *text = memory_format("%s", call ? "called " : "made it");
    if (call)
        append_call(&text, call, stuck->cause == STUCK_MISMATCH);
    if (call && !account->function) {
        account->function = memory_copy_text(call->function);
        account->location = memory_copy_text(call->location);
    }
    if (is_behind && state->blocker) {
        char *name = abbreviate(state->blocker);
        words_append(&text, ", but an earlier kernel there never ended: %s%s%s", name,
                     state->blocker_place ? " at " : "",
                     state->blocker_place ? state->blocker_place : "");
        free(name);
    }
    return text;
}

static void take_account(struct account *account, const struct survey *survey,
                         const struct stuck_call *stuck, bool of_absent) {
    ARRAY_EACH (party, stuck->parties) {
        if (party->is_absent != of_absent)
            continue;
        struct rank_calls calls = survey_rank_calls(survey, party->member);
        account->is_live |= calls.state.is_live;
        char *text = word_party(account, stuck, *party, &calls);
        list_add(memory_check(map_put(&account->sentences, text, strlen(text),
                                      sizeof(struct rank_list), NULL)),
                 party->member);
        free(text);
        rank_calls_clear(&calls);
    }
}

static char *word_evidence(const struct stuck_call *stuck, const struct account *account) {
    const struct series_name *series = &stuck->series;
    char *text =
        memory_format("The job %s ", stuck->cause == STUCK_MISMATCH ? "diverged at" : "stopped at");
    if (series->sender == UNKNOWN)
        words_append(&text, "collective %" PRId64 " of", stuck->sequence);
    else
        words_append(&text, "transfer %" PRId64 " from member %" PRId64 " to member %" PRId64 " of",
                     stuck->sequence, series->sender, series->receiver);
    words_append(&text, " communicator %s.", series->communicator);
    size_t count = 0, others = 0;
    MAP_EACH (const struct rank_list, list, &account->sentences) {
        if (count++ >= MOST_SENTENCES) {
            others += list->count;
            continue;
        }
        words_append(&text, " ");
        append_list(&text, list, true);
        words_append(&text, " %s.", (const char *)map_key(list));
    }
    if (others)
        words_append(&text, " The query shows %zu more.", others);
    return text;
}

static const char *const ADVICE[] = {
    [STUCK_DEVICE_BEHIND] = "Find why that kernel does not end. The other ranks only wait for it.",
    [STUCK_NEVER_CALLED] =
        "Look at what that rank did after that line: an exception, input that ran "
        "out early, or a branch that only it takes. Every rank must make the "
        "same calls in the same order.",
    [STUCK_MISMATCH] =
        "Every rank must make the same calls in the same order, with the same sizes. "
        "Look for a branch on the rank or the data, or tensors whose shapes differ.",
};

static char *word_clause(const struct stuck_call *stuck, const struct account *account) {
    if (stuck->cause == STUCK_MISMATCH)
        return memory_format("the ranks made different calls of NCCL");
    char *text = NULL;
    append_list(&text, &account->absent, false);
    words_append(&text, " never arrived at the others' %s",
                 account->function ? account->function : "collective");
    return text;
}

void stuck_finding_add(const struct survey *survey, struct job_run *run) {
    struct stuck_call stuck = stuck_find(survey, run);
    if (!stuck.cause)
        return;
    struct account account = {.subject = stuck.parties.items[0].member};
    take_account(&account, survey, &stuck, stuck.cause != STUCK_MISMATCH);
    take_account(&account, survey, &stuck, stuck.cause == STUCK_MISMATCH);
    const struct session_identity *identity = &account.subject->identity;
    const char *location = account.absent.count ? account.absent_place : account.location;
    char *query =
        memory_check(sqlite3_mprintf(SQL_EVIDENCE_STUCK, stuck.series.communicator,
                                     (long long)stuck.sequence - 1, (long long)stuck.sequence));
    run->stuck_clause = word_clause(&stuck, &account);
    run->stuck = (struct report_finding){
        .ceiling_ns = NAN,
        .share = NAN,
        .rule = account.is_live ? RULE_still_running : RULE_hang,
        .severity = SEVERITY_CRITICAL,
        .example = identity->typical,
        .headline = memory_format("%s severity", finding_severity_name(SEVERITY_CRITICAL)),
        .location = memory_copy_text(location),
        .where = memory_copy_text(run->stuck_clause),
        .evidence = word_evidence(&stuck, &account),
        .recommendation = memory_copy_text(ADVICE[stuck.cause]),
        .query = memory_copy_text(query),
        .session_id = memory_copy_text(identity->id),
        .session_number = account.subject->session_number,
        .origin_ns = identity->origin_ns,
    };
    if (survey->runs.count > 1)
        words_append(&run->stuck.where, ", in run %zu", run->number);
    sqlite3_free(query);
    MAP_EACH (struct rank_list, list, &account.sentences)
        free(list->numbers);
    map_clear(&account.sentences);
    free(account.absent.numbers);
    free(account.function);
    free(account.location);
    free(account.absent_place);
    stuck_clear(&stuck);
}
