#!/bin/sh
# Vetoes a call, or withholds a result, that holds a payment card number: 13 to 19 digits that pass the Luhn check.
grep -oE '[3-6]([ -]?[0-9]){12,18}' | tr -d ' -' | awk '
    {
        sum = 0
        for (place = 0; place < length($0); place++) {
            digit = substr($0, length($0) - place, 1) * (1 + place % 2)
            sum += digit > 9 ? digit - 9 : digit
        }
        if (sum % 10 == 0) found = 1
    }
    END { print found ? "{\"decision\": \"deny\", \"reason\": \"it holds a payment card number\"}" : "{}" }'
