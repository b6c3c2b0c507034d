/* What a site's operator and Python stack show of how a program uses PyTorch. Each is the zero of
 * its enumeration unless the site is PyTorch's. */
#pragma once

#include "analyzer/rules/idle_places.h"

enum pytorch_wait pytorch_signs_of_wait(const struct steady_state *steady, const struct site *wait,
                                        bool reads_results);

enum pytorch_allocation pytorch_signs_of_allocation(const struct steady_state *steady,
                                                    const struct site *call);

/* Of the launches that most of a place's idle time comes before. */
enum pytorch_launches pytorch_signs_of_launches(const struct idle_loss *loss,
                                                const struct idle_place *place);
