/* Marks what a launch that is only counted needs, so that the linker puts it all together.
 *
 * A framework runs so much between two launches that little of ours is left in the nearest caches.
 * Such a launch then costs by the lines and pages that it touches, more than by its instructions.
 */
#pragma once

#define HOT_CODE __attribute__((hot))

/* Only for a variable that is seldom written. */
#define HOT_DATA __attribute__((section(".data.hot")))
