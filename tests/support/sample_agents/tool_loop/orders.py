def status_of(number: int) -> str:
    return "shipped" if number % 2 else "packed"
