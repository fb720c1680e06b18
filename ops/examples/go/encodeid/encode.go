package main

// Debian 12 has no XXH3 written in Go, so this calls the C library.

// #cgo LDFLAGS: -lxxhash
// #include <xxhash.h>
import "C"

import (
	"bytes"
	"errors"
	"math"
	"regexp"
	"strconv"
	"strings"
	"unsafe"
)

var (
	ErrMissing = errors.New("the value is missing")
	ErrInexact = errors.New("a float this large may have lost its last digits")

	plainInteger = regexp.MustCompile(`^(-?(?:0|[1-9][0-9]*))(?:\.0)?$`)
	withPoint    = regexp.MustCompile(`^(-?)(0|[1-9][0-9]*|)\.([0-9]*)$`)
	withExponent = regexp.MustCompile(`^-?[0-9](?:\.[0-9]*[eE][+-]?|[eE][+-])[0-9]{1,2}$`)
	fewDigits    = regexp.MustCompile(`^-?[0-9]\.([0-9]{5,8})[eE]\+([0-9]{1,2})$`)
)

// IDOfText returns the id to send in place of a token. An integer needs only uint64(n).
// Booleans and words such as NULL are hashed like other text, since clickd knows those hashes.
// Set verbatim for a feature that has that key, and for a model with data.value_rules 1.
func IDOfText(text []byte, verbatim bool) (uint64, error) {
	if verbatim {
		return idAsSpelt(text)
	}
	text = bytes.Trim(text, " \t")
	if match := fewDigits.FindSubmatch(text); match != nil {
		if power, _ := strconv.Atoi(string(match[2])); len(match[1]) < power {
			return 0, ErrInexact
		}
	}
	isFloat := withExponent.Match(text)
	if match := withPoint.FindSubmatch(text); match != nil && len(match[2])+len(match[3]) > 0 {
		sign, whole, fraction := string(match[1]), string(match[2]), bytes.TrimRight(match[3], "0")
		if len(fraction) == 0 && whole != "" {
			return idAsSpelt([]byte(sign + whole))
		}
		isFloat = len(strings.TrimLeft(whole+string(fraction), "0")) <= 17
	}
	if value, err := strconv.ParseFloat(string(text), 64); isFloat && err == nil {
		return IDOfFloat(value, 64, false)
	}
	return idAsSpelt(text)
}

func idAsSpelt(text []byte) (uint64, error) {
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
func IDOfFloat(value float64, bits int, verbatim bool) (uint64, error) {
	switch {
	case math.IsNaN(value):
		return 0, ErrMissing
	case math.Abs(value) >= 1<<53 || (bits == 32 && math.Abs(value) >= 1<<24):
		return 0, ErrInexact
	case value == math.Floor(value):
		return uint64(int64(value)), nil
	}
	if !verbatim && float64(float32(value)) == value {
		bits = 32
	}
	if math.Abs(value) < 1e-3 {
		return idAsSpelt(strconv.AppendFloat(nil, value, 'g', -1, bits))
	}
	// Unlike C's, Go's shortest 'g' would write a large fraction with an exponent.
	return idAsSpelt(strconv.AppendFloat(nil, value, 'f', -1, bits))
}
