/* The bytes that x86's kernels for YUV shuffle by, for each 128 bits. */
#pragma once

#define EVEN_THEN_ODD 0, 2, 4, 6, 8, 10, 12, 14, 1, 3, 5, 7, 9, 11, 13, 15
#define IN_ORDER_AGAIN 0, 8, 1, 9, 2, 10, 3, 11, 4, 12, 5, 13, 6, 14, 7, 15
#define LOWER_AS_UPPER -1, 0, -1, 2, -1, 4, -1, 6, -1, 8, -1, 10, -1, 12, -1, 14

/* Sixteen pixels are stored as three parts, and byte j of part p holds channel (16p + j) % 3. So a channel, whose even
 * pixels come first, is shuffled once into the places that it has in all three parts, which blends then select. */
#define PIXEL_AT(j, channel) (((j) + (16 * (((channel) + 48 - (j)) % 3))) / 3)
#define PLACE(j, channel) ((PIXEL_AT(j, channel) / 2) + (8 * (PIXEL_AT(j, channel) % 2)))
#define PLACES_4(j, channel)                                                                                           \
    PLACE(j, channel), PLACE((j) + 1, channel), PLACE((j) + 2, channel), PLACE((j) + 3, channel)
#define PLACES(channel) PLACES_4(0, channel), PLACES_4(4, channel), PLACES_4(8, channel), PLACES_4(12, channel)
