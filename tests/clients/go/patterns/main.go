// Takes patterns and names, one to a line. Prints a line for each pattern, with 1 or 0 for each name.
package main

import (
	"fmt"
	"os"
	"regexp"
	"strings"
)

func main() {
	for _, pattern := range strings.Split(os.Args[1], "\n") {
		compiled := regexp.MustCompile(pattern)
		for _, name := range strings.Split(os.Args[2], "\n") {
			if compiled.MatchString(name) {
				fmt.Print(1)
			} else {
				fmt.Print(0)
			}
		}
		fmt.Println()
	}
}
