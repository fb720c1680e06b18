package main

// Debian 12 has no XXH3 written in Go, so this calls the C library.

// #cgo LDFLAGS: -lxxhash
// #include <xxhash.h>
import "C"

import (
	"errors"
	"math"
	"regexp"
	"strconv"
	"unsafe"
)

var (
	ErrMissing = errors.New("the value is missing")
	ErrInexact = errors.New("a float above 2^53 has lost its last digits")

	plainInteger = regexp.MustCompile(`^(-?(?:0|[1-9][0-9]*))(?:\.0)?$`)
)

// IDOfText returns the id that clickd makes of a token. An integer needs only uint64(n).
func IDOfText(text []byte) (uint64, error) {
	if len(text) == 0 {
		return 0, ErrMissing
	}
	if match := plainInteger.FindSubmatch(text); match != nil {
		if signed, err := strconv.ParseInt(string(match[1]), 10, 64); err == nil {
			return uint64(signed), nil
		}
		if unsigned, err := strconv.ParseUint(string(match[1]), 10, 64); err == nil {
			return unsigned, nil
		}
	}
	return uint64(C.XXH3_64bits(unsafe.Pointer(&text[0]), C.size_t(len(text)))), nil
}

// IDOfFloat returns the id of a float of 32 or 64 bits.
func IDOfFloat(value float64, bits int) (uint64, error) {
	switch {
	case math.IsNaN(value):
		return 0, ErrMissing
	case math.Abs(value) > 1<<53:
		return 0, ErrInexact
	case value == math.Floor(value):
		return uint64(int64(value)), nil
	case math.Abs(value) < 1e-3:
		return IDOfText(strconv.AppendFloat(nil, value, 'g', -1, bits))
	}
	// Unlike C's, Go's shortest 'g' would write a large fraction with an exponent.
	return IDOfText(strconv.AppendFloat(nil, value, 'f', -1, bits))
}
