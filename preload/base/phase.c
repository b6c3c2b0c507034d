#include "preload/base/phase.h"

#include "preload/base/hot.h"

HOT_DATA _Atomic enum recorder_phase phase_current;

bool phase_advance(enum recorder_phase from, enum recorder_phase to) {
    return atomic_compare_exchange_strong(&phase_current, &from, to);
}

bool phase_disable(void) {
    return atomic_exchange(&phase_current, PHASE_DISABLED) != PHASE_DISABLED;
}
