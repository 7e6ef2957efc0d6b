package main

// A history has one request a line, in any order:
//
//	START END KEY get -> VALUE
//	START END KEY put VALUE -> true|false      whether the key was new
//	START END KEY erase -> true|false          whether the key was there
//	START END KEY cas OLD NEW -> true|false    whether it held OLD, and so now holds NEW
//
// Times are whole numbers on one clock. The value `-` stands for an absent key, and all keys start absent.
// The result `?` means that no answer came: the request took effect once before END, or not at all. Its END
// may be `never`. A word that starts with `#` begins a comment.

import (
	"bufio"
	"errors"
	"fmt"
	"io"
	"math"
	"strconv"
	"strings"

	"github.com/anishathalye/porcupine"
)

const (
	absent     = "-"
	unanswered = "?"
)

type request struct {
	verb      string
	arguments []string
}

type history struct {
	keys  []string // In the order of their first lines.
	byKey map[string][]porcupine.Operation
	count int
}

var argumentCounts = map[string]int{"get": 0, "put": 1, "erase": 0, "cas": 2}

func isResultOf(verb, result string) bool {
	return verb == "get" || result == unanswered || result == "true" || result == "false"
}

func parseTimes(startWord, endWord, result string) (start, end int64, err error) {
	if start, err = strconv.ParseInt(startWord, 10, 64); err != nil {
		return 0, 0, fmt.Errorf("%q is not a time", startWord)
	}
	if endWord == "never" {
		if result != unanswered {
			return 0, 0, errors.New("a request that never ends has no result")
		}
		return start, math.MaxInt64, nil
	}
	if end, err = strconv.ParseInt(endWord, 10, 64); err != nil {
		return 0, 0, fmt.Errorf("%q is not a time", endWord)
	}
	if end < start {
		return 0, 0, errors.New("the request ends before it starts")
	}
	return start, end, nil
}

func parseLine(words []string) (key string, operation porcupine.Operation, err error) {
	if len(words) < 6 || words[len(words)-2] != "->" {
		return "", operation, errors.New("expected START END KEY REQUEST -> RESULT")
	}
	key = words[2]
	verb, arguments, result := words[3], words[4:len(words)-2], words[len(words)-1]
	count, isKnown := argumentCounts[verb]
	switch {
	case !isKnown:
		err = fmt.Errorf("%q is not get, put, erase or cas", verb)
	case len(arguments) != count:
		err = fmt.Errorf("%s has %d values, and takes %d", verb, len(arguments), count)
	case !isResultOf(verb, result):
		err = fmt.Errorf("%q is not a result of %s", result, verb)
	default:
		operation.Input, operation.Output = request{verb, arguments}, result
		operation.Call, operation.Return, err = parseTimes(words[0], words[1], result)
	}
	return key, operation, err
}

func wordsOf(line string) []string {
	words := strings.Fields(line)
	for place, word := range words {
		if word[0] == '#' {
			return words[:place]
		}
	}
	return words
}

func readHistory(input io.Reader) (history, error) {
	requests := history{byKey: map[string][]porcupine.Operation{}}
	lines := bufio.NewScanner(input)
	for number := 1; lines.Scan(); number++ {
		words := wordsOf(lines.Text())
		if len(words) == 0 {
			continue
		}
		key, operation, err := parseLine(words)
		if err != nil {
			return requests, fmt.Errorf("line %d: %w", number, err)
		}
		if requests.byKey[key] == nil {
			requests.keys = append(requests.keys, key)
		}
		requests.byKey[key] = append(requests.byKey[key], operation)
		requests.count++
	}
	if lines.Err() == nil && requests.count == 0 {
		return requests, errors.New("the history is empty")
	}
	return requests, lines.Err()
}
