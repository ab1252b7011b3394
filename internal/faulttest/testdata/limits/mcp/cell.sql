SELECT hex(zeroblob(/* bytes */ 2 / 2)) AS cell
