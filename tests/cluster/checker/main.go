// Usage: check-history [-timeout 60s] [FILE]
//
// Decides with Porcupine whether a history of requests to a map is linearizable. history.go gives the format.
// Exit status: 0 it is; 1 it is not; 2 the input is bad, or there was no decision in time.
package main

import (
	"errors"
	"flag"
	"fmt"
	"os"
	"time"

	"github.com/anishathalye/porcupine"
)

const (
	linearizable    = 0
	notLinearizable = 1
	noVerdict       = 2
)

func load(paths []string) (history, error) {
	if len(paths) == 0 {
		return readHistory(os.Stdin)
	}
	if len(paths) > 1 {
		return history{}, errors.New("give one file at most")
	}
	file, err := os.Open(paths[0])
	if err != nil {
		return history{}, err
	}
	defer file.Close()
	return readHistory(file)
}

// A map is linearizable exactly if each of its keys is. Each key has the whole timeout, so that a hard one
// does not hide a violation in the next.
func judge(requests history, timeout time.Duration) int {
	status := linearizable
	for _, key := range requests.keys {
		switch porcupine.CheckOperationsTimeout(keyModel, requests.byKey[key], timeout) {
		case porcupine.Ok:
		case porcupine.Illegal:
			fmt.Printf("not linearizable: key %s\n", key)
			return notLinearizable
		default:
			fmt.Fprintf(os.Stderr, "undecided after %v: key %s\n", timeout, key)
			status = noVerdict
		}
	}
	if status == linearizable {
		fmt.Printf("linearizable: %d requests, %d keys\n", requests.count, len(requests.keys))
	}
	return status
}

func main() {
	timeout := flag.Duration("timeout", time.Minute, "how long to search for each key's order; 0 is no limit")
	flag.Parse()
	requests, err := load(flag.Args())
	if err != nil {
		fmt.Fprintln(os.Stderr, err)
		os.Exit(noVerdict)
	}
	os.Exit(judge(requests, *timeout))
}
