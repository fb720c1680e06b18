// clickd's id encoding, for a program that wants to hash its text once and send `ids` from then
// on. It prints what encode.go makes of each test vector: an id, "missing" or "error".
//
// usage: encodeid [-verbatim] < docs/id-vectors.json
package main

import (
	"encoding/hex"
	"encoding/json"
	"flag"
	"fmt"
	"log"
	"os"
	"strconv"
)

func must[T any](value T, err error) T {
	if err != nil {
		log.Fatal(err)
	}
	return value
}

func encode(kind, value string, verbatim bool) (uint64, error) {
	switch kind {
	case "text":
		return IDOfText([]byte(value), verbatim)
	case "bytes":
		return IDOfText(must(hex.DecodeString(value)), verbatim)
	case "int64":
		return uint64(must(strconv.ParseInt(value, 10, 64))), nil
	case "uint64":
		return must(strconv.ParseUint(value, 10, 64)), nil
	case "float32":
		return IDOfFloat(must(strconv.ParseFloat(value, 32)), 32, verbatim)
	case "float64":
		return IDOfFloat(must(strconv.ParseFloat(value, 64)), 64, verbatim)
	}
	panic("a vector of the unknown type " + kind)
}

func main() {
	verbatim := flag.Bool("verbatim", false, "as for a feature with verbatim: true")
	flag.Parse()
	var file struct {
		Vectors []struct{ Type, Value string }
	}
	if err := json.NewDecoder(os.Stdin).Decode(&file); err != nil {
		log.Fatal(err)
	}
	for _, vector := range file.Vectors {
		switch id, err := encode(vector.Type, vector.Value, *verbatim); err {
		case nil:
			fmt.Println(id)
		case ErrMissing:
			fmt.Println("missing")
		default:
			fmt.Println("error")
		}
	}
}
