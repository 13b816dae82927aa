// Command reference trains a character GPT on a word list and prints a report.
//
// It is a reconstruction of MinimalesLLM, whose source is not available. It shares nothing with
// the Python engine, and takes the plainest route: a graph of scalars, differentiated
// automatically. That makes it slow, and a fair judge of the engine.
package main

import (
	"bufio"
	"flag"
	"fmt"
	"os"
)

func main() {
	seed := flag.Int64("seed", 1, "seed of the random generator")
	input := flag.String("input", "input.txt", "word list, one word a line, in UTF-8")
	flag.Parse()
	if flag.NArg() > 0 {
		fmt.Fprintf(os.Stderr, "unexpected argument: %s\n", flag.Arg(0))
		flag.Usage()
		os.Exit(2)
	}
	if err := run(*seed, *input); err != nil {
		fmt.Fprintln(os.Stderr, "reference:", err)
		os.Exit(1)
	}
}

func run(seed int64, input string) error {
	documents, err := readDocuments(input)
	if err != nil {
		return err
	}
	out := bufio.NewWriter(os.Stdout)
	writeReport(out, seed, documents)
	return out.Flush()
}
